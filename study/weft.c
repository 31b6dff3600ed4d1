/* The public interface: a scenario and its overrides behind one handle. */
#include "weft/weft.h"

#include <stdlib.h>
#include <string.h>

#include "study/run/run.h"
#include "study/sweep/points.h"

#define KNOWN_FLAGS (WEFT_FLOWS | WEFT_EXPLAIN | WEFT_REFINE | WEFT_DETAIL)

struct weft {
    struct sweep edited; /* only its document, with the keys set so far; each run reads a copy */
    bool was_swept;      /* when it was loaded */
    char *result;
    char message[ERROR_TEXT_SIZE];
};

struct watcher {
    weft_progress progress;
    void *context;
    size_t point, point_count;
    bool cancelled;
    struct error setback; /* of the system, at some point of a sweep */
};

const char *weft_version(void)
{
    return WEFT_VERSION;
}

weft *weft_create(void)
{
    return calloc(1, sizeof(weft));
}

static void forget_result(weft *simulation)
{
    free(simulation->result);
    simulation->result = NULL;
}

static void unload(weft *simulation)
{
    forget_result(simulation);
    sweep_free(&simulation->edited);
    *simulation = (weft){0};
}

void weft_free(weft *simulation)
{
    if (simulation) {
        unload(simulation);
        free(simulation);
    }
}

static weft_status conclude(weft *simulation, bool done, const struct error *error)
{
    if (done) {
        simulation->message[0] = '\0';
        return WEFT_OK;
    }
    error_describe(error, simulation->message);
    return error->kind == ERROR_INPUT ? WEFT_BAD_INPUT : WEFT_FAILED;
}

/* The old scenario goes last, since the arguments may point into its result. */
static weft_status replace(weft *simulation, struct document *document, const struct error *error)
{
    if (!simulation) {
        document_destroy(document);
        return WEFT_FAILED;
    }
    unload(simulation);
    simulation->edited.document = document;
    simulation->was_swept = document && document_get(document, "sweep");
    return conclude(simulation, document != NULL, error);
}

weft_status weft_load(weft *simulation, const char *where)
{
    struct error error;
    error_set(&error, ERROR_INPUT, "weft_load got NULL; give a file or an example's name");
    return replace(simulation, where ? document_load(where, &error) : NULL, &error);
}

weft_status weft_load_text(weft *simulation, const char *text, const char *path)
{
    struct error error = {0};
    return replace(simulation, document_from_text(text ? text : "", path, &error), &error);
}

static bool check_loaded(const weft *simulation, struct error *error)
{
    return simulation->edited.document ||
           FAIL(error, "no scenario is loaded; call weft_load or weft_load_text first");
}

static bool set_key(weft *simulation, const char *key, const char *value, struct error *error)
{
    if (!key || !*key || strchr(key, '=')) {
        return FAIL(error, "weft_set got no key; give a dotted path, and its value apart");
    }
    const char *assignment =
        arena_printf(&simulation->edited.arena, "%s=%s", key, value ? value : "null");
    return assignment ? sweep_override(&simulation->edited, assignment, error) : FAIL_MEMORY(error);
}

weft_status weft_set(weft *simulation, const char *key, const char *value)
{
    if (!simulation) {
        return WEFT_FAILED;
    }
    struct error error = {0};
    bool done = check_loaded(simulation, &error) && set_key(simulation, key, value, &error);
    return conclude(simulation, done, &error);
}

static bool on_progress(void *context, double share_done)
{
    struct watcher *watcher = context;
    double share = ((double)watcher->point + share_done) / (double)watcher->point_count;
    if (watcher->progress && !watcher->cancelled) {
        watcher->cancelled = watcher->progress(watcher->context, share) != 0;
    }
    return !watcher->cancelled;
}

static json_t *run_point(const struct sweep *sweep, size_t point, const struct run_options *options,
                         struct error *error)
{
    struct scenario *scenario = sweep_point_scenario(sweep, point, error);
    json_t *result = scenario ? study_run(scenario, options, error) : NULL;
    scenario_destroy(scenario);
    return result;
}

static json_t *run_points(const struct sweep *sweep, const struct run_options *options,
                          struct watcher *watcher, struct error *error)
{
    json_t *points = sweep_points(sweep, &(struct sweep_check_options){0}, error);
    bool done = points != NULL;
    for (; done && watcher->point < sweep->point_count && on_progress(watcher, 0);
         watcher->point++) {
        json_t *point = json_array_get(points, watcher->point);
        json_t *result = run_point(sweep, watcher->point, options, error);
        if (!result && error->kind == ERROR_SYSTEM) {
            watcher->setback = *error;
        }
        char cause[ERROR_TEXT_SIZE];
        done = result ? point_set_result(point, result, error)
                      : point_set_failure(point, "failed", error_describe(error, cause), error);
    }
    json_t *whole = done ? sweep_result(sweep, points, watcher->cancelled, error) : NULL;
    json_decref(points);
    return whole;
}

static struct document *copy_to_run(weft *simulation, struct error *error)
{
    struct document *copy = document_copy(simulation->edited.document, error);
    /* Pinning every swept key is a fair way to look at one point, and leaves the goal idle. */
    if (copy && simulation->was_swept && !document_get(copy, "sweep") &&
        !document_get(copy, "run.seeds") && !document_set(copy, "goal", NULL, error)) {
        document_destroy(copy);
        return NULL;
    }
    return copy;
}

static json_t *run(weft *simulation, unsigned flags, struct watcher *watcher, struct error *error)
{
    if (flags & ~(unsigned)KNOWN_FLAGS) {
        error_set(error, ERROR_INPUT, "weft %s does not know the flags %#x; upgrade weft",
                  WEFT_VERSION, flags & ~(unsigned)KNOWN_FLAGS);
        return NULL;
    }
    struct run_options options = {.flows = flags & WEFT_FLOWS,
                                  .explain = flags & WEFT_EXPLAIN,
                                  .refine = flags & WEFT_REFINE,
                                  .detail = flags & WEFT_DETAIL,
                                  .progress = on_progress,
                                  .context = watcher};
    struct sweep sweep;
    json_t *result = NULL;
    if (sweep_open(copy_to_run(simulation, error), NULL, 0, &sweep, error)) {
        watcher->point_count = sweep.point_count;
        result = sweep.is_experiment ? run_points(&sweep, &options, watcher, error)
                                     : run_point(&sweep, 0, &options, error);
    }
    sweep_free(&sweep);
    return result;
}

static int add_bytes(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

/* Not json_dumps(), which leaves out part of a key if memory runs out while it writes one. */
static char *written(const json_t *result)
{
    struct text text = {0};
    if (json_dump_callback(result, add_bytes, &text, JSON_COMPACT) != 0 || text.failed) {
        text_free(&text);
    }
    return text.chars;
}

weft_status weft_run(weft *simulation, unsigned flags, weft_progress progress, void *context)
{
    if (!simulation) {
        return WEFT_FAILED;
    }
    forget_result(simulation);
    struct error error = {0};
    struct watcher watcher = {.progress = progress, .context = context};
    json_t *result =
        check_loaded(simulation, &error) ? run(simulation, flags, &watcher, &error) : NULL;
    const char *ending = json_string_value(json_object_get(result, "status"));
    bool completed = ending && strcmp(ending, "completed") == 0;
    if (result) {
        simulation->result = written(result);
        json_decref(result);
        error_set_no_memory(&error);
    }
    if (watcher.setback.kind) {
        return conclude(simulation, false, &watcher.setback);
    }
    weft_status status = conclude(simulation, simulation->result != NULL, &error);
    return status == WEFT_OK && !completed ? WEFT_ENDED_EARLY : status;
}

const char *weft_result(const weft *simulation)
{
    return simulation ? simulation->result : NULL;
}

const char *weft_error(const weft *simulation)
{
    return simulation ? simulation->message : "out of memory";
}
