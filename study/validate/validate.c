#include "study/validate/validate.h"

#include <math.h>
#include <string.h>

#include "base/lines.h"
#include "base/map.h"
#include "base/random.h"
#include "collectives/schedule.h"
#include "study/json.h"
#include "study/scenario/item_names.h"
#include "study/scenario/key_advice.h"
#include "study/validate/nccl_log.h"
#include "study/validate/summary.h"

struct validation {
    struct document *document;
    const char *path;
    const struct run_options *options;
    struct nccl_log log; /* once the rows are picked, each `test` is a collective_name() */
    struct warnings warnings;
    size_t current;       /* row */
    struct map simulated; /* from an op, size and root to the first row that had them */
    bool mismatched;      /* the log contradicts the scenario, or --op */
    json_t *object, *rows;
    struct error *error;
};

static bool parse_test(const char *name, enum collective *test, struct error *error)
{
    const char *words[COLLECTIVE_SENDRECV + 2] = {0};
    for (enum collective kind = 0; kind <= COLLECTIVE_SENDRECV; kind++) {
        words[kind] = collective_name(kind);
    }
    const struct key key = {.type = KEY_CHOICE, .words = words};
    const char *suffix = strstr(name, "_perf");
    int length = (int)(suffix ? (size_t)(suffix - name) : strlen(name));
    return key_parse(&key, label_printf("%.*s", length, name).text, test, NULL, error);
}

static bool pick_rows(struct validation *run, const char *op)
{
    enum collective wanted = COLLECTIVE_ALLREDUCE; /* counts only with `op` */
    if (op && !parse_test(op, &wanted, run->error)) {
        error_under(run->error, "--op");
        return false;
    }
    struct nccl_row first = run->log.rows[0];
    size_t count = 0;
    for (size_t i = 0; i < run->log.count; i++) {
        struct nccl_row row = run->log.rows[i];
        enum collective test = wanted;
        struct error unknown;
        if (!row.test && !op) {
            return FAIL_LINE(run->error, run->path, row.line,
                             "the log does not say which collective this is; name it, as in --op "
                             "allreduce");
        }
        if (row.test && !parse_test(row.test, &test, &unknown)) {
            warn(&run->warnings, "%s_perf is not simulated, so its rows are left out", row.test);
        } else if (!op || test == wanted) {
            row.test = collective_name(test);
            run->log.rows[count++] = row;
        }
    }
    run->log.count = count;
    if (!count) {
        return FAIL_LINE(run->error, run->path, first.line, "these rows are of %s_perf; %s",
                         first.test,
                         op ? "leave --op out, or name a collective that the log holds"
                            : "give a log of a test that weft simulates, such as all_reduce_perf");
    }
    return true;
}

static double bus_factor(const char *op, double ranks)
{
    enum collective kind = 0;
    while (collective_name(kind) != op) {
        kind++;
    }
    return collective_busbw_factor(kind, ranks);
}

/* A comparison with some other cluster would look like an error of the model. */
static void check_cluster(struct validation *run, const struct nccl_row *row, const json_t *result)
{
    json_int_t gpus =
        json_integer_value(json_object_get(json_object_get(result, "fabric"), "gpus"));
    const json_t *node = json_object_get(json_object_get(result, "scenario"), "node");
    json_int_t per_node = json_integer_value(json_object_get(node, "gpus"));
    if (row->rank_count &&
        (row->rank_count != gpus || (per_node && row->host_count != divide_up(gpus, per_node)))) {
        warn(&run->warnings,
             "the log has %u GPUs on %u host%s, but the scenario has %lld GPUs at %lld a node; set "
             "node.gpus and fabric.nodes to match",
             row->rank_count, row->host_count, row->host_count == 1 ? "" : "s", gpus, per_node);
        run->mismatched = true;
    } else if (gpus > 1 && fabs(row->algbw_Bps * bus_factor(row->test, (double)gpus) -
                                row->busbw_Bps) > 0.002 * row->busbw_Bps + 2e7) {
        warn(&run->warnings,
             "the log's busbw does not fit %s on %lld GPUs; check --op and the size of the fabric",
             row->test, gpus);
        run->mismatched = true;
    }
}

static bool on_progress(void *context, double share_done)
{
    const struct validation *run = context;
    double share = ((double)run->current + share_done) / (double)run->log.count;
    return !run->options->progress || run->options->progress(run->options->context, share);
}

static json_t *run_row(struct validation *run, const struct nccl_row *row)
{
    const struct key *op_keys = item_op_named(row->test)->keys;
    struct text item = {0};
    text_printf(&item, "{op: %s, size: %lld", row->test, (long long)row->size_bytes);
    text_add(&item, keys_could_take(op_keys, "algorithm") ? ", algorithm: nccl" : "");
    if (row->root > 0 && keys_could_take(op_keys, "root")) {
        text_printf(&item, ", root: %lld", (long long)row->root);
    }
    text_add(&item, "}");
    struct source log = {.name = run->path};
    struct tree origin = {.source = &log, .line = (uint32_t)row->line};
    struct document *copy = document_copy(run->document, run->error);
    bool ready = copy && (item.failed ? FAIL_MEMORY(run->error)
                                      : document_set_text(copy, "workload", item.chars, &origin,
                                                          run->error));
    /* Jobs go with the workload that is replaced. */
    ready = ready && (!document_get(copy, "jobs") ||
                      document_set_text(copy, "jobs", "null", &origin, run->error));
    struct scenario *scenario = ready ? document_scenario(copy, NULL, run->error) : NULL;
    struct run_options options = {.progress = on_progress, .context = run};
    json_t *result = scenario ? study_run(scenario, &options, run->error) : NULL;
    scenario_destroy(scenario);
    document_destroy(copy);
    text_free(&item);
    return result;
}

static bool copy_field(json_t *to, const char *name, const json_t *from, const char *field)
{
    json_t *value = json_object_get(from, field);
    return !value || json_object_set(to, name, value) == 0;
}

/* The first run speaks for the cluster, and the last to end early for the status. */
static bool take_result(struct validation *run, json_t *row, const json_t *result)
{
    const json_t *warnings = json_object_get(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        warn(&run->warnings, "%s", json_string_value(json_array_get(warnings, i)));
    }
    json_object_del(json_object_get(result, "scenario"), "workload");
    if (!run->current && (!copy_field(run->object, "scenario", result, "scenario") ||
                          !copy_field(run->object, "fabric", result, "fabric"))) {
        return false;
    }
    const json_t *op = json_array_get(json_object_get(result, "ops"), 0);
    bool done = json_has_status(result, "completed")
                    ? copy_field(row, "simulated_s", op, "time_s") &&
                          copy_field(row, "simulated_busbw_Bps", op, "busbw_Bps")
                    : copy_field(run->object, "status", result, "status") &&
                          copy_field(run->object, "status_text", result, "status_text");
    static const char *const fields[] = {"closed_form_s",    "cut_bound_s", "algorithm",
                                         "algorithm_detail", "binding",     "nic_bytes"};
    for (size_t i = 0; done && i < COUNT_OF(fields); i++) {
        done = copy_field(row, fields[i], op, fields[i]);
    }
    return done && copy_field(row, "status", result, "status");
}

static bool simulate(struct validation *run, const struct nccl_row *measured, json_t *row)
{
    uint64_t key = hash_add(hash_text((uint64_t)measured->size_bytes, measured->test),
                            (uint64_t)measured->root);
    uint32_t same = map_get(&run->simulated, key);
    if (same != NO_INDEX) {
        /* Jansson does not report a key that it failed to add. */
        json_t *earlier = json_array_get(run->rows, same);
        json_object_update_missing(row, earlier);
        return json_object_size(row) == json_object_size(earlier) || FAIL_MEMORY(run->error);
    }
    json_t *result = run_row(run, measured);
    if (!result) {
        return false;
    }
    check_cluster(run, measured, result);
    bool done =
        take_result(run, row, result) && map_put(&run->simulated, key, (uint32_t)run->current);
    json_decref(result);
    return done || FAIL_MEMORY(run->error);
}

static bool add_error(json_t *row, const char *name, const char *field, double measured_s)
{
    const json_t *time = json_object_get(row, field);
    return !time || json_put(row, name, json_real(json_number_value(time) / measured_s - 1));
}

static bool add_row(struct validation *run, const struct nccl_row *measured)
{
    json_t *row =
        json_pack("{ss sI sI sf sf}", "op", measured->test, "size_bytes",
                  (json_int_t)measured->size_bytes, "line", (json_int_t)measured->line,
                  "measured_s", measured->time_s, "measured_busbw_Bps", measured->busbw_Bps);
    if (!json_append(run->rows, row)) {
        return FAIL_MEMORY(run->error);
    }
    return simulate(run, measured, row) &&
           ((add_error(row, "error_share", "simulated_s", measured->time_s) &&
             add_error(row, "closed_form_error_share", "closed_form_s", measured->time_s)) ||
            FAIL_MEMORY(run->error));
}

static void warn_if_outrun(struct validation *run)
{
    for (size_t i = 0; i < json_array_size(run->rows) && !run->mismatched; i++) {
        const struct nccl_row *row = &run->log.rows[i];
        if (validation_outruns(json_array_get(run->rows, i))) {
            warn(&run->warnings,
                 "%s:%zu: at %s the cluster is well ahead of the simulation; it may have newer "
                 "GPUs, faster links or more NICs than the scenario, or reduce in its switches "
                 "(network.sharp)",
                 run->path, row->line, format_size((double)row->size_bytes).text);
            return;
        }
    }
}

static bool compare(struct validation *run)
{
    run->object = json_result(json_pack("{ss s[] s[]}", "status", "completed", "warnings", "rows"));
    if (!run->object) {
        return FAIL_MEMORY(run->error);
    }
    run->rows = json_object_get(run->object, "rows");
    if (document_get(run->document, "sweep") || document_get(run->document, "run.seeds")) {
        warn(&run->warnings, "the scenario's sweep and seeds are not used; pick values with --set");
    }
    for (; run->current < run->log.count && !json_has_status(run->object, "interrupted");
         run->current++) {
        if (!add_row(run, &run->log.rows[run->current])) {
            return false;
        }
    }
    warn_if_outrun(run);
    bool failed = !validation_summarise(run->object, !run->mismatched);
    sink_append_lines(&(struct json_sink){run->object, &failed}, "warnings", &run->warnings);
    return !failed || FAIL_MEMORY(run->error);
}

json_t *study_validate(struct document *document, const char *log_path, const char *op,
                       const struct run_options *options, struct error *error)
{
    struct validation run = {.document = document,
                             .path = strcmp(log_path, "-") == 0 ? "stdin" : log_path,
                             .options = options,
                             .error = error};
    struct text content = {0};
    bool done = file_read(log_path, DATA_FILE_MAX_BYTES, &content, error) &&
                nccl_log_read(&content, run.path, &run.log, &run.warnings, error);
    text_free(&content);
    if (!done || !pick_rows(&run, op) || !compare(&run)) {
        json_decref(run.object);
        run.object = NULL;
    }
    nccl_log_free(&run.log);
    warnings_free(&run.warnings);
    map_free(&run.simulated);
    return run.object;
}
