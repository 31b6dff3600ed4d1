/* Loads a scenario, and takes all that goes with it into a command. */
#include "api/handle.h"

#include "base/containers/array.h"
#include "study/json.h"

/* The old scenario goes last, since the arguments may point into its result. */
static weft_status replace(weft *simulation, struct document *document, const char *file)
{
    struct inputs inputs = {0};
    bool done = document && (!file || inputs_add(&inputs, file) || FAIL_MEMORY(&simulation->error));
    handle_reset(simulation);
    simulation->inputs = inputs;
    if (done) {
        simulation->edited.document = document;
        simulation->as_written = document_get(document, "sweep");
    } else {
        document_destroy(document);
    }
    return call_end(simulation, done);
}

weft_status weft_load(weft *simulation, const char *where)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    bool given = handle_needs(simulation, where, "a file or an example's name");
    return replace(simulation, given ? document_load(where, &simulation->error) : NULL, where);
}

weft_status weft_load_text(weft *simulation, const char *text, const char *path)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    return replace(simulation, document_from_text(text ? text : "", path, &simulation->error),
                   path);
}

static bool is_loaded(weft *simulation)
{
    return simulation->edited.document ||
           FAIL(&simulation->error,
                "no scenario is loaded; call weft_load or weft_load_text first");
}

weft_status weft_set(weft *simulation, const char *key, const char *value)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    struct error *error = &simulation->error;
    simulation->sweep_is_current = false;
    bool done = is_loaded(simulation) &&
                ((key && *key && !strchr(key, '=')) ||
                 FAIL(error, "weft_set got no key; give a dotted path, and its value apart")) &&
                sweep_override(&simulation->edited, key, value ? value : "null", error);
    return call_end(simulation, done);
}

weft_status weft_add_plugin(weft *simulation, const char *path)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    simulation->sweep_is_current = false;
    return call_end(simulation, is_loaded(simulation) &&
                                    handle_needs(simulation, path, "a plug-in's file") &&
                                    document_load_plugin(simulation->edited.document, path,
                                                         &simulation->error));
}

static bool add_word(weft *simulation, struct words *words, const char *word, const char *what)
{
    if (!is_loaded(simulation) || !handle_needs(simulation, word, what)) {
        return false;
    }
    const char *kept = arena_printf(&simulation->edited.arena, "%s", word);
    if (!kept || !ARRAY_RESERVE(words->items, words->capacity, words->count + 1)) {
        return FAIL_MEMORY(&simulation->error);
    }
    words->items[words->count++] = kept;
    return true;
}

weft_status weft_add_watch(weft *simulation, const char *pair)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    return call_end(simulation, add_word(simulation, &simulation->watched, pair, "SRC->DST"));
}

weft_status weft_add_log(weft *simulation, const char *path)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    return call_end(simulation,
                    add_word(simulation, &simulation->logs, path, "an nccl-tests log") &&
                        (inputs_add(&simulation->inputs, path) || FAIL_MEMORY(&simulation->error)));
}

weft_status weft_set_workers(weft *simulation, size_t workers)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    bool done =
        (workers >= 1 && workers <= WEFT_WORKERS_MAX) ||
        FAIL_KEY(&simulation->error, "--workers", "'%zd' is not a number of workers; give 1 to %d",
                 (ssize_t)workers, WEFT_WORKERS_MAX);
    simulation->workers = done ? workers : simulation->workers;
    return call_end(simulation, done);
}

static bool open_sweep(weft *simulation)
{
    struct error *error = &simulation->error;
    if (!simulation->sweep_is_current) {
        sweep_free(&simulation->sweep);
        simulation->sweep_is_current =
            is_loaded(simulation) && sweep_open(document_copy(simulation->edited.document, error),
                                                simulation->as_written, &simulation->sweep, error);
    }
    return simulation->sweep_is_current;
}

bool handle_read_sweep(weft *simulation)
{
    points_close(&simulation->points);
    if (!open_sweep(simulation)) {
        return false;
    }
    json_t *resolved = sweep_to_json(&simulation->sweep);
    bool done = resolved && inputs_add_named(&simulation->inputs, resolved);
    json_decref(resolved);
    return done || FAIL_MEMORY(&simulation->error);
}

weft_status weft_count_points(weft *simulation, size_t *count)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    if (!handle_needs(simulation, count, "a place for the count")) {
        return call_end(simulation, false);
    }
    bool done = simulation->points.list || open_sweep(simulation);
    *count = done && simulation->sweep.is_experiment ? simulation->sweep.point_count : 0;
    return call_end(simulation, done);
}
