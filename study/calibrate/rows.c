/* The rows to fit: the logs', and the sizes that they skip. NCCL may choose otherwise at those, and
 * a fit that never looked there could be far off between two rows that it matches. */
#include "study/calibrate/calibration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "study/fidelity/fidelity.h"

/* Across a wider gap in size, two rows say little about what lies between them. */
#define WIDEST_GAP 16.5
#define GUESSED_WEIGHT 0.6
/* Large messages repeat best, and take most of a job's time. */
#define LARGE_WEIGHT 2
/* On more, one all-to-all as fluid takes as much work as a whole fit should. */
#define MOST_FLUID_RANKS 256

static bool read_costs(struct calibration *fit)
{
    struct study study;
    bool ok = logs_prepare(&fit->logs, &(struct variant){0}, &study, fit->error);
    json_t *scenario = ok ? scenario_to_json(study.scenario) : NULL;
    ok = ok && (scenario || FAIL_MEMORY(fit->error));
    for (size_t i = 0; ok && i < CONSTANT_COUNT; i++) {
        fit->search.model.scenario.of[i] = constant_read(&constants[i], scenario);
        fit->search.model.least.of[i] =
            constant_least(&constants[i], fit->search.model.scenario.of[i]);
    }
    fit->search.best.costs = fit->search.model.scenario;
    fit->search.best_loss = HUGE_VAL;
    fit->search.nic = NIC_EFFICIENCY;
    fit->takes_nic_rate = ok && study.fabric->taken.rate[MEDIUM_NETWORK];
    const json_t *protocol = value_at(scenario, PROTOCOL_KEY);
    fit->is_protocol_forced = protocol && strcmp(json_string_value(protocol), "auto") != 0;
    json_decref(scenario);
    logs_release(&study);
    return ok;
}

bool calibration_open(struct calibration *fit, const char *const *paths, size_t count,
                      const char *op)
{
    struct logs *logs = &fit->logs;
    for (size_t i = 0; i < count; i++) {
        if (!logs_read(logs, paths[i], op, fit->error)) {
            return false;
        }
        /* The constants would make up for the difference, and so be wrong for either cluster. */
        if (logs->mismatched) {
            const struct warnings *said = &logs->warnings;
            return said->failed ? FAIL_MEMORY(fit->error)
                                : FAIL(fit->error, "%s", said->lines[said->count - 1]);
        }
    }
    if (document_get(logs->document, "sweep") || document_get(logs->document, "run.seeds")) {
        warn(&logs->warnings, "the scenario's sweep and seeds are kept, but not used in the fit");
    }
    return read_costs(fit);
}

void calibration_close(struct calibration *fit)
{
    free(fit->search.rows);
    free(fit->search.model.rows);
    map_free(&fit->memo.indexes);
    free(fit->memo.entries);
    logs_free(&fit->logs);
}

static bool are_near(const struct measured_row *low, const struct measured_row *high)
{
    return low->ranks == high->ranks && low->logged.test == high->logged.test &&
           low->logged.size_bytes < high->logged.size_bytes &&
           (double)high->logged.size_bytes < WIDEST_GAP * (double)low->logged.size_bytes;
}

/* Adds the doublings that the logs skip, as rows with no time. */
static bool fill_gaps(struct calibration *fit)
{
    struct logs *logs = &fit->logs;
    size_t capacity = logs->count * (size_t)log2(WIDEST_GAP), count = 0;
    struct measured_row *rows = malloc(capacity * sizeof *rows);
    if (!rows) {
        return FAIL_MEMORY(fit->error);
    }
    for (size_t i = 0; i < logs->count; i++) {
        struct measured_row row = rows[count++] = logs->rows[i];
        bool fills = i + 1 < logs->count && are_near(&row, &logs->rows[i + 1]);
        row.logged.time_s = 0;
        while (fills && row.logged.size_bytes <= logs->rows[i + 1].logged.size_bytes / 3) {
            row.logged.size_bytes *= 2;
            rows[count++] = row;
        }
    }
    free(logs->rows);
    logs->rows = rows;
    logs->count = count;
    logs->capacity = capacity;
    fit->search.rows = calloc(capacity, sizeof *fit->search.rows);
    fit->search.model.rows = calloc(capacity, sizeof *fit->search.model.rows);
    return (fit->search.rows && fit->search.model.rows) || FAIL_MEMORY(fit->error);
}

static bool is_dear(const struct fitted_row *row)
{
    return row->best.work_hops > DEAR_ROW_HOPS;
}

/* Times the logged rows, or else the sizes between them that are cheap enough. */
static bool time_as_given(struct calibration *fit, bool between)
{
    const struct costs *given = &fit->search.model.scenario;
    for (int taking = 0; taking < 2; taking++) {
        const struct fitted_row *logged = fit->search.rows;
        for (struct fitted_row *row = fit->search.rows; row < fit->search.rows + fit->logs.count;
             row++) {
            logged = row->is_between ? logged : row;
            if (row->is_between != between || (between && is_dear(logged))) {
                continue;
            }
            calibration_ask(fit, row, given);
            if (taking && !calibration_time(fit, row, given, &row->best)) {
                return false;
            }
        }
        if (!calibration_run(fit, 0.03)) {
            return false;
        }
    }
    return true;
}

/* Sends between all pairs are dear as fluid. Trains suit only them, since they need no slices. */
static struct fitted_row at_other_grain(struct fitted_row row)
{
    if (is_dear(&row) && strstr(row.best.choice.text, EXCHANGE)) {
        row.grain = GRAIN_TRAINS;
    } else if (!is_dear(&row) && row.best.error_share > COARSE_SHARE) {
        row.grain = GRAIN_FINER;
    }
    return row;
}

static bool choose_grains(struct calibration *fit)
{
    const struct costs *given = &fit->search.model.scenario;
    for (size_t i = 0; i < fit->search.row_count; i++) {
        struct fitted_row other = at_other_grain(fit->search.rows[i]);
        calibration_ask(fit, &other, given);
    }
    if (!calibration_run(fit, 0.02)) {
        return false;
    }
    for (struct fitted_row *row = fit->search.rows; row < fit->search.rows + fit->search.row_count;
         row++) {
        struct fitted_row other = at_other_grain(*row);
        if (!calibration_time(fit, &other, given, &other.best)) {
            return false;
        }
        if (other.best.time_s > 0 && other.grain == GRAIN_FINER) {
            other.before_s = other.best.time_s;
            *row = other;
        } else if (other.best.time_s > 0 && other.best.work_hops < row->best.work_hops / 2) {
            row->grain = other.grain;
            row->scale = row->before_s / other.best.time_s;
            row->best.work_hops = other.best.work_hops;
        }
    }
    return true;
}

static struct fitted_row as_fluid(const struct fitted_row *row)
{
    return (struct fitted_row){row->measured, .grain = GRAIN_COARSE, .scale = 1};
}

bool calibration_rescale(struct calibration *fit, const struct costs *costs)
{
    for (const struct fitted_row *row = fit->search.rows;
         row < fit->search.rows + fit->search.row_count; row++) {
        struct fitted_row fluid = as_fluid(row);
        if (row->scale != 1) {
            calibration_ask(fit, &fluid, costs);
        }
    }
    if (!calibration_run(fit, 0.1)) {
        return false;
    }
    for (struct fitted_row *row = fit->search.rows; row < fit->search.rows + fit->search.row_count;
         row++) {
        struct fitted_row fluid = as_fluid(row);
        struct row_time trains;
        if (row->scale == 1) {
            continue;
        }
        if (!calibration_time(fit, &fluid, costs, &fluid.best) ||
            !calibration_time(fit, row, costs, &trains)) {
            return false;
        }
        if (fluid.best.time_s > 0 && trains.time_s > 0) {
            row->scale *= fluid.best.time_s / trains.time_s;
        }
    }
    return true;
}

static enum grain first_grain(const struct measured_row *row)
{
    return row->logged.test == collective_name(COLLECTIVE_ALLTOALL) &&
                   row->ranks->first_group_size > MOST_FLUID_RANKS
               ? GRAIN_TRAINS
               : GRAIN_COARSE;
}

bool calibration_take_rows(struct calibration *fit)
{
    if (!fill_gaps(fit)) {
        return false;
    }
    const struct logs *logs = &fit->logs;
    for (size_t i = 0; i < logs->count; i++) {
        fit->search.rows[i] = (struct fitted_row){&logs->rows[i], logs->rows[i].logged.time_s == 0,
                                                  first_grain(&logs->rows[i]), .scale = 1};
    }
    if (!time_as_given(fit, false) || !time_as_given(fit, true)) {
        return false;
    }
    size_t logged_count = 0;
    for (size_t i = 0; i < logs->count; i++) {
        struct fitted_row row = fit->search.rows[i];
        row.before_s = row.best.time_s;
        if (row.before_s > 0) {
            fit->search.rows[fit->search.row_count++] = row;
            logged_count += !row.is_between;
        } else if (!row.is_between) {
            warn(&fit->logs.warnings, "%s:%zu: the simulation ends early, so the row is not fitted",
                 row.measured->path, row.measured->logged.line);
        }
    }
    fit->search.model.row_count = fit->search.row_count;
    calibration_aim(fit);
    return logged_count ? choose_grains(fit)
                        : FAIL_LINE(fit->error, logs->rows->path, logs->rows->logged.line,
                                    "no row's simulation completes; `weft validate` says why");
}

static bool is_known(const struct calibration *fit, size_t index)
{
    return !fit->search.rows[index].is_between && !fit->search.model.rows[index].left_out;
}

/* On the line through the nearest known rows, which is a latency and a rate; 0 if none are near. */
static double time_between(const struct calibration *fit, size_t index)
{
    size_t below = index, above = index;
    while (below > 0 && !is_known(fit, below)) {
        below--;
    }
    while (above + 1 < fit->search.row_count && !is_known(fit, above)) {
        above++;
    }
    const struct measured_row *low = fit->search.rows[below].measured,
                              *high = fit->search.rows[above].measured;
    const struct measured_row *row = fit->search.rows[index].measured;
    if (!is_known(fit, below) || !is_known(fit, above) || !are_near(low, high) ||
        !are_near(low, row) || !are_near(row, high)) {
        return 0;
    }
    double share = (double)(row->logged.size_bytes - low->logged.size_bytes) /
                   (double)(high->logged.size_bytes - low->logged.size_bytes);
    return low->logged.time_s + share * (high->logged.time_s - low->logged.time_s);
}

void calibration_aim(struct calibration *fit)
{
    for (size_t i = 0; i < fit->search.row_count; i++) {
        struct linear_row *row = &fit->search.model.rows[i];
        row->is_guessed = !is_known(fit, i);
        bool is_large = (double)fit->search.rows[i].measured->logged.size_bytes >= LARGE_BYTES;
        row->weight = (row->is_guessed ? GUESSED_WEIGHT : 1) * (is_large ? LARGE_WEIGHT : 1);
        row->aim_s =
            row->is_guessed ? time_between(fit, i) : fit->search.rows[i].measured->logged.time_s;
    }
}

const struct fitted_row *calibration_largest(const struct calibration *fit, bool on_network)
{
    const struct fitted_row *largest = NULL;
    for (size_t i = 0; i < fit->search.row_count; i++) {
        const struct fitted_row *row = &fit->search.rows[i];
        if (!row->is_between && (row->best.crosses_network || !on_network) &&
            (!largest || row->measured->logged.size_bytes > largest->measured->logged.size_bytes)) {
            largest = row;
        }
    }
    return largest;
}
