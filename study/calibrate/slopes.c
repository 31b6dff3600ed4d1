/* How each row's time moves with each cost, from as few simulations as will do. */
#include "study/calibrate/calibration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ATTEMPTS 3
/* At this, the proxies set the time of any row that they serve. */
#define FAR_POST_S 1e-3
/* A logged row that takes less gets slopes of its own. */
#define SLIGHT_ROW_HOPS 3e5

/* Two rows under one choice of NCCL's, of which the second is no smaller, have the same slopes if
 * they take as long. If they take as long for each byte, those of all but latencies grow with the
 * time; a size that the log skips is taken to do so too, and a dear row to grow with its size.
 * Returns that growth, or 0 if the second row needs slopes of its own. */
static double slope_scale(const struct fitted_row *first, const struct fitted_row *second)
{
    const struct nccl_row *one = &first->measured->logged, *other = &second->measured->logged;
    if (one->test != other->test || one->size_bytes > other->size_bytes ||
        first->measured->ranks->count != second->measured->ranks->count ||
        first->best.crosses_network != second->best.crosses_network ||
        strcmp(first->best.choice.text, second->best.choice.text) != 0) {
        return 0;
    }
    double sizes = (double)other->size_bytes / (double)one->size_bytes;
    double times = second->best.time_s / first->best.time_s;
    bool is_alike = times < 1.02 || times > 0.8 * sizes;
    if (second->is_between || (is_alike && second->best.work_hops > SLIGHT_ROW_HOPS)) {
        return times;
    }
    return second->best.work_hops > DEAR_ROW_HOPS ? sizes : 0;
}

static bool has_evidence(const struct calibration *fit, size_t index, bool network_binds)
{
    const struct constant *constant = &constants[index];
    for (size_t i = 0; calibration_may_fit(fit, index) && i < fit->search.row_count; i++) {
        const struct row_time *time = &fit->search.rows[i].best;
        if (!fit->search.rows[i].is_between && constant_acts_on(constant, time) &&
            (constant->evidence != FROM_DOMAIN || !time->crosses_network || !network_binds)) {
            return true;
        }
    }
    return false;
}

/* A long step sees past the simulation's own error, and finds a limit that does not yet bind. If it
 * changes NCCL's choice it measures a jump and no slope, and a short one either way is tried. */
static struct costs stepped(const struct calibration *fit, size_t index, size_t attempt)
{
    const struct constant *constant = &constants[index];
    bool may_idle = constant->measure == MEASURE_COPY_RATE &&
                    fit->search.best.costs.of[index] == fit->search.model.scenario.of[index];
    const double steps[ATTEMPTS] = {may_idle ? 3 : 0.4, 0.03, -0.03};
    struct costs costs = fit->search.best.costs;
    double scale = costs.of[index] + constant_seed(constant, fit->search.model.scenario.of[index]);
    costs.of[index] = constant_round(constant, costs.of[index] + steps[attempt] * scale);
    return costs;
}

static bool measure(struct calibration *fit, const struct fitted_row *row, size_t index,
                    double *slope)
{
    double cost = fit->search.best.costs.of[index];
    for (size_t i = 0; i < ATTEMPTS; i++) {
        struct costs costs = stepped(fit, index, i);
        struct row_time time;
        if (costs.of[index] == cost) {
            return true;
        }
        if (!calibration_time(fit, row, &costs, &time)) {
            return false;
        }
        if (time.time_s == 0) {
            return true;
        }
        if (strcmp(time.choice.text, row->best.choice.text) == 0) {
            /* A cost cannot save time, and seldom does more than its share. */
            double rise = (time.time_s - row->best.time_s) / (costs.of[index] - cost);
            *slope = fmin(fmax(rise, 0), time.time_s / costs.of[index]);
            return true;
        }
    }
    return true;
}

/* Some row spends much of its time on the cost. */
static bool binds(const struct linear_model *model, size_t index)
{
    for (const struct linear_row *row = model->rows; row < model->rows + model->row_count; row++) {
        if (row->slopes.of[index] * model->anchor.of[index] > 0.4 * row->simulated_s) {
            return true;
        }
    }
    return false;
}

/* A link far from full still adds a little to each row. Slowing it many times over to gain that
 * little would mislead at any other scale, so it is fitted only where it binds. */
static void spare_idle_nic(struct linear_model *model, size_t nic)
{
    if (model->anchor.of[nic] == model->scenario.of[nic] && !binds(model, nic)) {
        for (size_t i = 0; i < model->row_count; i++) {
            model->rows[i].slopes.of[nic] = 0;
        }
    }
}

/* Each row's nearest earlier one whose slopes it can take, or else itself. One whose proxies hide
 * its slopes gets SIZE_MAX. */
static void find_likes(const struct calibration *fit, size_t *likes)
{
    for (size_t i = 0; i < fit->search.row_count; i++) {
        likes[i] = fit->search.model.rows[i].is_posting ? SIZE_MAX : i;
        for (size_t k = i; likes[i] == i && k-- > 0;) {
            likes[i] = likes[k] == k && slope_scale(&fit->search.rows[k], &fit->search.rows[i]) > 0
                           ? k
                           : i;
        }
    }
}

static bool measure_constant(struct calibration *fit, const size_t *likes, size_t index,
                             bool wanted)
{
    const struct constant *constant = &constants[index];
    for (size_t i = 0; i < fit->search.row_count; i++) {
        const struct fitted_row *row = &fit->search.rows[i];
        struct linear_row *linear = &fit->search.model.rows[i];
        if (linear->is_posting) {
            continue;
        }
        linear->acts[index] = wanted && constant_acts_on(constant, &row->best);
        linear->slopes.of[index] = 0;
        if (likes[i] != i) {
            double scale = constant->measure == MEASURE_LATENCY
                               ? 1
                               : slope_scale(&fit->search.rows[likes[i]], row);
            linear->slopes.of[index] =
                fmin(scale * fit->search.model.rows[likes[i]].slopes.of[index],
                     row->best.time_s / fit->search.best.costs.of[index]);
        } else if (linear->acts[index] && !measure(fit, row, index, &linear->slopes.of[index])) {
            return false;
        }
    }
    return true;
}

/* A dear row is left to its slope. */
static bool count_posts(struct calibration *fit)
{
    struct costs far = fit->search.model.scenario;
    far.of[NIC_RATE] = fit->search.best.costs.of[NIC_RATE];
    far.of[POST] = FAR_POST_S;
    for (int taking = 0; taking < 2; taking++) {
        for (size_t i = 0; i < fit->search.row_count; i++) {
            const struct fitted_row *row = &fit->search.rows[i];
            struct row_time time = {0};
            if (fit->search.model.rows[i].is_posting || row->best.work_hops > CHEAP_ROW_HOPS ||
                !constant_acts_on(&constants[POST], &row->best)) {
                continue;
            }
            calibration_ask(fit, row, &far);
            if (taking && !calibration_time(fit, row, &far, &time)) {
                return false;
            }
            fit->search.model.rows[i].posts = time.time_s / FAR_POST_S;
        }
        if (!calibration_run(fit, 0.01)) {
            return false;
        }
    }
    return true;
}

/* Makes at once the runs that are sure to be needed. */
static bool run_long_steps(struct calibration *fit, const size_t *likes)
{
    for (size_t index = 0; index < CONSTANT_COUNT; index++) {
        struct costs costs = stepped(fit, index, 0);
        bool wanted = has_evidence(fit, index, true);
        for (size_t i = 0; wanted && i < fit->search.row_count; i++) {
            if (likes[i] == i && constant_acts_on(&constants[index], &fit->search.rows[i].best)) {
                calibration_ask(fit, &fit->search.rows[i], &costs);
            }
        }
    }
    return calibration_run(fit, 0.12);
}

bool calibration_measure_slopes(struct calibration *fit)
{
    size_t *likes = calloc(fit->search.row_count, sizeof *likes);
    if (!likes) {
        return FAIL_MEMORY(fit->error);
    }
    find_likes(fit, likes);
    bool ok = run_long_steps(fit, likes) && count_posts(fit), network_binds = false;
    for (size_t i = 0; ok && i < CONSTANT_COUNT; i++) {
        ok = measure_constant(fit, likes, i, has_evidence(fit, i, network_binds));
        network_binds |= constants[i].evidence == FROM_NETWORK &&
                         constants[i].measure != MEASURE_LATENCY && binds(&fit->search.model, i);
    }
    free(likes);
    spare_idle_nic(&fit->search.model, fit->search.nic);
    return ok;
}
