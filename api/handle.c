#include "api/handle.h"

#include <stdlib.h>

#include "api/notes.h"
#include "study/json.h"

const char *weft_version(void)
{
    return WEFT_VERSION;
}

weft *weft_create(void)
{
    weft *simulation = calloc(1, sizeof *simulation);
    struct result *result = calloc(1, sizeof *result);
    if (!simulation || !result) {
        free(simulation);
        free(result);
        return NULL;
    }
    simulation->result = result;
    simulation->workers = 1;
    return simulation;
}

static void forget_result(weft *simulation)
{
    struct result *result = simulation->result;
    json_decref(result->object);
    text_free(&result->text);
    report_files_free(&result->files);
    *result = (struct result){0};
    simulation->is_saved = false;
    points_close(&simulation->points);
}

static void forget_words(struct words *words)
{
    free((void *)words->items);
    *words = (struct words){0};
}

void weft_unload(weft *simulation)
{
    if (!simulation) {
        return;
    }
    points_close(&simulation->points);
    out_folder_close(&simulation->folder);
    forget_words(&simulation->watched);
    forget_words(&simulation->logs);
    sweep_free(&simulation->sweep);
    sweep_free(&simulation->edited);
    simulation->sweep_is_current = false;
    simulation->as_written = NULL;
}

void handle_reset(weft *simulation)
{
    forget_result(simulation);
    weft_unload(simulation);
    inputs_free(&simulation->inputs);
}

void weft_free(weft *simulation)
{
    if (simulation) {
        handle_reset(simulation);
        text_free(&simulation->notes);
        free(simulation->result);
        free(simulation);
    }
}

bool call_begin(weft *simulation)
{
    if (simulation) {
        simulation->error = (struct error){0};
        text_free(&simulation->notes);
    }
    return simulation;
}

weft_status call_end(weft *simulation, bool done)
{
    struct error *error = &simulation->error;
    if (done && (!simulation->notes.failed || FAIL_MEMORY(error))) {
        *error = (struct error){0};
        simulation->message[0] = '\0';
        return WEFT_OK;
    }
    error_describe(error, simulation->message);
    return error->kind == ERROR_INPUT ? WEFT_BAD_INPUT : WEFT_FAILED;
}

bool command_begin(weft *simulation)
{
    if (simulation) {
        forget_result(simulation);
    }
    return call_begin(simulation);
}

weft_status command_end(weft *simulation, json_t *object, enum report_kind kind)
{
    simulation->result->object = object;
    simulation->result->kind = kind;
    notes_add_warnings(&simulation->notes, object);
    weft_status status = call_end(simulation, object);
    bool ended_early = json_object_get(object, "status") && !json_has_status(object, "completed");
    return status == WEFT_OK && ended_early ? WEFT_ENDED_EARLY : status;
}

weft_status command_end_text(weft *simulation, bool done)
{
    struct result *result = simulation->result;
    result->is_text = done && (!result->text.failed || FAIL_MEMORY(&simulation->error));
    return call_end(simulation, result->is_text);
}

bool handle_needs(weft *simulation, const void *argument, const char *what)
{
    return argument || FAIL(&simulation->error, "weft got NULL; give %s", what);
}

bool watcher_tell(void *watcher, double share_done)
{
    struct watcher *self = watcher;
    if (self->progress && !self->cancelled) {
        self->cancelled = self->progress(self->context, share_done) != 0;
    }
    return !self->cancelled;
}

bool handle_options(weft *simulation, unsigned flags, unsigned allowed, struct watcher *watcher,
                    struct run_options *options)
{
    *options = (struct run_options){.flows = flags & WEFT_FLOWS,
                                    .explain = flags & (WEFT_EXPLAIN | WEFT_CAUSES),
                                    .causes_only = !(flags & WEFT_EXPLAIN),
                                    .refine = flags & WEFT_REFINE,
                                    .watched = simulation->watched.items,
                                    .watched_count = simulation->watched.count,
                                    .detail = flags & WEFT_DETAIL,
                                    .progress = watcher_tell,
                                    .context = watcher,
                                    .workers = simulation->workers};
    return !(flags & ~allowed) ||
           FAIL(&simulation->error, "this call of weft %s does not take the flags %#x; see weft.h",
                WEFT_VERSION, flags & ~allowed);
}

const char *weft_error(const weft *simulation)
{
    return simulation ? simulation->message : "out of memory";
}

const char *weft_error_file(const weft *simulation, size_t *line)
{
    if (line) {
        *line = simulation ? simulation->error.line : 0;
    }
    return simulation ? simulation->error.file : "";
}

const char *weft_notes(const weft *simulation)
{
    return simulation ? text_chars(&simulation->notes) : "";
}
