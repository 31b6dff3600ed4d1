#include "study/diagnose/diagnose.h"

#include <math.h>

#include "base/keys/units.h"
#include "base/parallel.h"
#include "study/diagnose/diagnosis.h"
#include "study/validate/summary.h"

/* Of the work; the rest goes to the next test. */
#define SEARCH_SHARE 0.85

/* Of the large rows, if there are any. */
static double median_error(const struct diagnosis *diagnosis, const struct suspect *suspect)
{
    double errors[MAX_CLUES] = {0};
    size_t count = 0;
    for (int large = 1; large >= 0 && !count; large--) {
        for (size_t i = 0; i < diagnosis->clue_count; i++) {
            if (diagnosis->clues[i].large == large) {
                errors[count++] = fabs(suspect->errors[i]);
            }
        }
    }
    return sort_for_median(errors, count);
}

static void add_suspect(const struct diagnosis *diagnosis, const struct suspect *suspects,
                        size_t count, const struct suspect *suspect, const struct json_sink *result)
{
    struct json_sink row = sink_row(result, "suspects");
    struct findings out = sink_findings(&row);
    found_text(&out, "cause", suspect->cause->name);
    json_t *set = sink_put(&row, "set", json_object());
    for (size_t i = 0; i < suspect->guess.setting_count; i++) {
        const struct setting *setting = &suspect->guess.settings[i];
        *row.failed |= !json_put(set, setting->key, json_text(setting->value));
    }
    found_number(&out, "median_error_share", median_error(diagnosis, suspect));
    found_number(&out, "mean_error_share", suspect->mean_error_share);
    found_text(&out, "text", suspect->guess.text);
    sink_put(&row, "check.command", cause_check(&diagnosis->site, suspect->cause));
    found_text(&out, "check.text", suspect->cause->sign);
    sink_put(&row, "alike", json_array());
    for (const struct suspect *other = suspects; other < suspects + count; other++) {
        if (other != suspect && suspects_alike(diagnosis, suspect, other)) {
            sink_append(&row, "alike", json_string(other->cause->name));
        }
    }
}

/* The search for one cause, on any thread. */
struct inquiry {
    struct diagnosis own; /* with runs, an arena and an error of its own */
    struct error error;
    struct suspect found;
    bool done;
};

struct inquiries {
    struct diagnosis *diagnosis;
    struct inquiry each[CAUSE_COUNT];
};

static bool inquire(void *context, size_t index, struct parallel_worker *worker)
{
    struct inquiry *inquiry = &((struct inquiries *)context)->each[index];
    inquiry->own.options = (struct run_options){.progress = parallel_tell, .context = worker};
    inquiry->found = search_cause(&inquiry->own, &usual_causes[index]);
    inquiry->done = !inquiry->own.interrupted && !inquiry->own.failed;
    return inquiry->done;
}

static bool tell_search(void *context, double share_done)
{
    struct diagnosis *diagnosis = ((struct inquiries *)context)->diagnosis;
    diagnosis->share_done = SEARCH_SHARE * share_done;
    return trial_keep_going(diagnosis, 0);
}

static void search_all(struct inquiries *inquiries)
{
    struct diagnosis *diagnosis = inquiries->diagnosis;
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        struct inquiry *inquiry = &inquiries->each[i];
        inquiry->own = *diagnosis; /* which has made no trial yet */
        inquiry->own.arena = (struct arena){0};
        inquiry->own.error = &inquiry->error;
    }
    parallel_run(&(struct parallel){CAUSE_COUNT, diagnosis->options.workers, inquire, tell_search,
                                    inquiries});
    for (size_t i = 0; i < CAUSE_COUNT && !diagnosis->failed; i++) {
        if (inquiries->each[i].own.failed) {
            *diagnosis->error = inquiries->each[i].error;
            diagnosis->failed = true;
        }
    }
}

/* Puts the suspects in order, and returns how many there are. */
static size_t try_causes(struct inquiries *inquiries, struct suspect *suspects,
                         const struct json_sink *out)
{
    const struct diagnosis *diagnosis = inquiries->diagnosis;
    search_all(inquiries);
    size_t count = 0;
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        struct suspect found = inquiries->each[i].found;
        if (!inquiries->each[i].done) {
            continue;
        }
        if (!suspect_reproduces(diagnosis, &found)) {
            sink_append(out, found.guess.setting_count ? "unmatched" : "not_tried",
                        json_string(found.cause->name));
            continue;
        }
        size_t at = count++;
        for (; at && suspects[at - 1].mean_error_share > found.mean_error_share; at--) {
            suspects[at] = suspects[at - 1];
        }
        suspects[at] = found;
    }
    return count;
}

static void add_verdict(const struct json_sink *out, const char *verdict, const char *text)
{
    sink_put(out, "verdict", json_string(verdict));
    sink_put(out, "text", text ? json_string(text) : NULL);
}

static void acquit(const struct diagnosis *diagnosis, const json_t *validation,
                   const struct json_sink *out)
{
    const struct measured_row *stalled = diagnosis->stalled;
    if (stalled) {
        add_verdict(
            out, "unexplained",
            label_printf(
                "at %s the test stalled, which no steady cause does. Look for lost packets, "
                "a link that flaps, or another job, and run it again",
                format_size((double)stalled->logged.size_bytes).text)
                .text);
        return;
    }
    add_verdict(
        out, "healthy",
        json_array_size(json_object_get(validation, "shortfalls"))
            ? "a stray slow size is most often noise, so nothing is suspected"
        : diagnosis->clue_count
            ? "large sizes are a little slow, but so are some healthy clusters, so nothing is "
              "suspected. To see a fault this mild, first fit the scenario to a healthy log with "
              "`weft calibrate`"
            : "the log is as fast as the scenario allows, so nothing is suspected");
}

static void name_the_best(const struct diagnosis *diagnosis, const struct suspect *suspects,
                          size_t count, const struct json_sink *out)
{
    const char *alike[CAUSE_COUNT];
    size_t alike_count = 0;
    for (size_t i = 1; i < count; i++) {
        if (suspects_alike(diagnosis, suspects, &suspects[i])) {
            alike[alike_count++] = suspects[i].cause->title;
        }
    }
    struct text text = {0};
    text_printf(&text, "the %s is %s", count > 1 ? "best match" : "only match",
                suspects[0].cause->title);
    for (size_t i = 0; i < alike_count; i++) {
        text_printf(&text, "%s%s",
                    !i                    ? ", but the log cannot tell that from "
                    : i + 1 < alike_count ? ", "
                                          : " or ",
                    alike[i]);
    }
    if (diagnosis->stalled) {
        text_printf(&text, ". No steady cause accounts for the stall at %s",
                    format_size((double)diagnosis->stalled->logged.size_bytes).text);
    }
    add_verdict(out, "suspects", text.failed ? NULL : text_chars(&text));
    text_free(&text);
}

static bool find_suspects(struct diagnosis *diagnosis, const struct json_sink *out,
                          const struct json_sink *result)
{
    struct study study;
    struct suspect suspects[CAUSE_COUNT];
    struct inquiries inquiries = {.diagnosis = diagnosis};
    diagnosis->failed = !trial_survey(diagnosis, &study);
    size_t count = diagnosis->failed ? 0 : try_causes(&inquiries, suspects, out);
    for (size_t i = 0; i < count; i++) {
        add_suspect(diagnosis, suspects, count, &suspects[i], result);
    }
    if (count && !diagnosis->interrupted) {
        next_test_add(diagnosis, suspects, count, out);
    }
    if (diagnosis->interrupted) {
        const char *text = "interrupted before the diagnosis was complete";
        add_verdict(out, "incomplete", text);
        json_object_del(out->object, "next_test");
        sink_put(result, "status", json_string("interrupted"));
        sink_put(result, "status_text", json_string(text));
    } else if (count) {
        name_the_best(diagnosis, suspects, count, out);
    } else if (diagnosis->mild) {
        acquit(diagnosis, result->object, out);
    } else if (!diagnosis->clues[0].large) {
        add_verdict(out, "unexplained",
                    "only small sizes fall short, and none of the usual causes reproduces that. "
                    "Their time varies with hosts and software: fit it with `weft calibrate`");
    } else {
        add_verdict(out, "unexplained",
                    "none of the usual causes alone reproduces the log. The hardware may differ "
                    "from the scenario's: fit it with `weft calibrate`. If you know of one fault, "
                    "add it to the scenario, and this will look for a second");
    }
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        trials_free(&inquiries.each[i].own);
    }
    logs_release(&study);
    return !diagnosis->failed;
}

bool diagnose(const struct logs *logs, const struct simulated_row *healthy,
              const struct run_options *options, const struct json_sink *result,
              struct error *error)
{
    struct diagnosis diagnosis = {logs, *options, .error = error};
    struct json_sink out = sink_object(result, "diagnosis");
    sink_put(&out, "unmatched", json_array());
    sink_put(&out, "not_tried", json_array());
    sink_put(result, "suspects", json_array());
    bool ok = true;
    if (!json_has_status(result->object, "completed")) {
        add_verdict(&out, "incomplete",
                    "no cause was tried, as the scenario's own runs ended early");
    } else if (logs->mismatched) {
        add_verdict(&out, "incomplete",
                    "no cause was tried, as the log seems to be of another cluster or op; see the "
                    "warning");
    } else if (!clues_pick(&diagnosis, healthy)) {
        ok = FAIL_MEMORY(error);
    } else if (diagnosis.clue_count) {
        ok = find_suspects(&diagnosis, &out, result);
    } else {
        acquit(&diagnosis, result->object, &out);
    }
    trials_free(&diagnosis);
    return ok;
}
