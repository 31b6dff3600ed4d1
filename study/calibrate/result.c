/* A calibration's findings and its scenario, as JSON. */
#include "study/calibrate/calibration.h"

#include <math.h>

#include "study/calibrate/own_scenario.h"
#include "study/json.h"

/* Above this mean error on rows left out, a fit should not be relied on. */
#define POOR_FIT_SHARE 0.10
/* As in `weft validate`, a large row that takes this many times as long falls short. */
#define SHORTFALL 1.25
#define LIKELY_SICK                                                                                \
    "unless the scenario has the wrong hardware, the cluster is more likely sick, and this fit "   \
    "hides the fault: run `weft validate --explain` first"

static void warn_if_sick(struct calibration *fit)
{
    struct warnings *warnings = &fit->logs.warnings;
    bool blamed = false;
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        const struct constant *constant = &constants[i];
        double before = fit->search.model.scenario.of[i], after = fit->search.best.costs.of[i];
        struct label given = constant_text(constant, before),
                     found = constant_text(constant, after);
        /* A time of 0 is no claim about hardware, but any proxy takes only microseconds. */
        bool is_claim = before > 0 || (strstr(constant->key, ".proxy.") && given.text[0]);
        double seed = constant_seed(constant, before);
        if (is_claim && after + seed > constant->sick_factor * (before + seed)) {
            warn(warnings, "%s fits at %s, far from the hardware's %s; " LIKELY_SICK, constant->key,
                 found.text, given.text);
            blamed = true;
        } else if (i == NIC_RATE && after < before) {
            warn(warnings,
                 "%s fits at %s, above the scenario's %s; the cluster may have faster links or "
                 "more NICs, or reduce in its switches (network.sharp)",
                 constant->key, found.text, given.text);
        }
    }
    /* Several constants may share a slowdown, each within reason. */
    const struct fitted_row *largest = calibration_largest(fit, false);
    const struct nccl_row *logged = largest ? &largest->measured->logged : NULL;
    if (blamed || !logged || logged->time_s <= SHORTFALL * largest->before_s) {
        return;
    }
    warn(warnings, "%s:%zu: this row took %.2f times what the hardware should; %s",
         largest->measured->path, logged->line, logged->time_s / largest->before_s,
         (double)logged->size_bytes >= LARGE_BYTES
             ? LIKELY_SICK
             : "no row is large enough to tell a sick link from slow software, so log sizes up to "
               "1 GiB");
}

static void add_constant(struct calibration *fit, size_t index, const struct json_sink *result)
{
    static const char *const statuses[] = {[VERDICT_UNSEEN] = "undetermined",
                                           [VERDICT_CONFOUNDED] = "undetermined",
                                           [VERDICT_CONFIRMED] = "confirmed",
                                           [VERDICT_FITTED] = "fitted"};
    const struct constant *constant = &constants[index];
    enum verdict verdict = fit->search.best.verdicts[index];
    struct label before = constant_text(constant, fit->search.model.scenario.of[index]);
    struct label after = constant_text(constant, fit->search.best.costs.of[index]);
    struct json_sink row = sink_row(result, "constants");
    struct findings out = sink_findings(&row);
    found_text(&out, "key", constant->key);
    found_text(&out, "status", statuses[verdict]);
    found_text(&out, "before", before.text[0] ? before.text : NULL);
    found_text(&out, "after", after.text[0] ? after.text : NULL);
    found_text(&out, "confounded_with",
               verdict == VERDICT_CONFOUNDED ? constants[fit->search.best.alike[index]].key : NULL);
}

static void add_habit(struct calibration *fit, const struct json_sink *result)
{
    struct json_sink row = sink_row(result, "constants");
    struct findings out = sink_findings(&row);
    found_text(&out, "key", fit->search.habit->setting.key);
    found_text(&out, "status", "fitted");
    found_text(&out, "before", fit->search.habit->usual);
    found_text(&out, "after", fit->search.habit->setting.value);
    warn(&fit->logs.warnings, "the logs fit best with NCCL %s", fit->search.habit->warning);
}

struct errors {
    const char *name;
    double sum, worst;
    size_t count;
};

static void add_time(const struct findings *out, struct errors *errors, double time_s,
                     double measured_s)
{
    if (time_s > 0) {
        double error_share = time_s / measured_s - 1;
        found_number(out, label_printf("%s_s", errors->name).text, time_s);
        errors->sum += fabs(error_share);
        errors->worst = fmax(errors->worst, fabs(error_share));
        errors->count++;
    }
}

static void add_rows(struct calibration *fit, struct json_sink *result)
{
    struct errors errors[] = {{.name = "before"}, {.name = "after"}, {.name = "left_out"}};
    for (const struct fitted_row *row = fit->search.rows;
         row < fit->search.rows + fit->search.row_count; row++) {
        if (row->is_between) {
            continue;
        }
        struct json_sink sink = sink_row(result, "rows");
        struct findings out = sink_findings(&sink);
        found_text(&out, "log", row->measured->path);
        found_count(&out, "line", (int64_t)row->measured->logged.line);
        found_text(&out, "op", row->measured->logged.test);
        found_count(&out, "rank_count", row->measured->ranks->count);
        found_count(&out, "size_bytes", row->measured->logged.size_bytes);
        found_number(&out, "measured_s", row->measured->logged.time_s);
        add_time(&out, &errors[0], row->before_s, row->measured->logged.time_s);
        add_time(&out, &errors[1], row->best.time_s, row->measured->logged.time_s);
        add_time(&out, &errors[2], row->left_out_s, row->measured->logged.time_s);
    }
    for (const struct errors *kind = errors; kind < errors + COUNT_OF(errors); kind++) {
        if (kind->count) {
            sink_put(result, label_printf("summary.%s", kind->name).text,
                     json_pack("{sI sf sf}", "count", (json_int_t)kind->count, "mean_error_share",
                               kind->sum / (double)kind->count, "worst_error_share", kind->worst));
        }
    }
    if (errors[2].sum > POOR_FIT_SHARE * (double)errors[2].count) {
        warn(&fit->logs.warnings,
             "rows left out of the fit are %.0f%% off on average, so expect no better of its "
             "predictions; more sizes or repeated runs may help",
             100 * errors[2].sum / (double)errors[2].count);
    } else if (errors[0].count == 1 && !fit->interrupted) {
        warn(&fit->logs.warnings,
             "with one row, none is left to check the fit; log a range of sizes");
    }
}

/* A scenario that is only a cluster is given the largest row to run. */
static bool give_workload(const struct calibration *fit, struct document *document)
{
    const struct fitted_row *largest = calibration_largest(fit, false);
    if (!largest || document_get(document, "workload") || document_get(document, "jobs") ||
        document_get(document, "sweep")) {
        return true;
    }
    struct text item = {0};
    text_printf(&item, "{op: %s, size: %s%s}", largest->measured->logged.test,
                exact_size(largest->measured->logged.size_bytes).text,
                largest->best.choice.text[0] ? ", algorithm: nccl" : "");
    bool ok = item.failed
                  ? FAIL_MEMORY(fit->error)
                  : document_set_text(document, "workload", text_chars(&item), NULL, fit->error);
    text_free(&item);
    return ok;
}

json_t *calibration_result(struct calibration *fit)
{
    struct cost_settings settings;
    calibration_settings(fit, &fit->search.best.costs, &settings);
    struct document *fitted = document_copy(fit->logs.document, fit->error);
    bool ok = fitted != NULL;
    for (size_t i = 0; ok && i < settings.count; i++) {
        ok = document_override(fitted, settings.items[i].key, settings.items[i].value, fit->error);
    }
    if (!ok || !give_workload(fit, fitted)) {
        document_destroy(fitted);
        return NULL;
    }
    bool failed = false;
    struct json_sink result = {json_result(json_pack("{ss s[] s[] s{} s[]}", "status",
                                                     fit->interrupted ? "interrupted" : "completed",
                                                     "warnings", "constants", "summary", "rows")),
                               &failed};
    sink_put(&result, "scenario", own_scenario(fitted));
    document_destroy(fitted);
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        if (calibration_may_fit(fit, i)) {
            add_constant(fit, i, &result);
        }
    }
    warn_if_sick(fit);
    if (fit->search.habit) {
        add_habit(fit, &result);
    }
    add_rows(fit, &result);
    sink_append_lines(&result, "warnings", &fit->logs.warnings);
    return json_kept_if(!failed || FAIL_MEMORY(fit->error), result.object);
}
