/* A result's folder and timeline, and whether they can be written. */
#include "api/handle.h"

#include "api/files/files.h"
#include "api/notes.h"
#include "base/text/lines.h"
#include "study/json.h"

static bool check_timeline_file(weft *simulation, const char *path)
{
    struct error *error = &simulation->error;
    const char *folder = simulation->folder.path;
    if (!inputs_check_spared(&simulation->inputs, path, error)) {
        return false;
    }
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    struct path parent = path_join(slash ? path : ".", "");
    parent.text[slash ? MIN((size_t)(name - path), sizeof parent.text - 1) : 1] = '\0';
    if (folder && is_same_file(parent.text, folder) &&
        (strcmp(name, RESULT_FILE) == 0 || report_owns_file(name))) {
        return FAIL(error, "%s is for the report; name another file, such as timeline.json", path);
    }
    return file_check_writable(path, error);
}

/* The folder's result.json is where the result came from, and is left alone. */
static bool is_source(const weft *simulation, const char *folder)
{
    return simulation->is_saved &&
           inputs_include(&simulation->inputs, path_join(folder, RESULT_FILE).text);
}

static bool open_folder(weft *simulation, const char *path, struct out_folder *folder)
{
    const struct inputs *inputs = &simulation->inputs;
    struct error *error = &simulation->error;
    return (is_source(simulation, path) ||
            inputs_check_spared(inputs, path_join(path, RESULT_FILE).text, error)) &&
           inputs_check_spared(inputs, path_join(path, "report.html").text, error) &&
           out_folder_open(path, folder, error);
}

static bool blame(weft *simulation, const char *flag)
{
    error_under(&simulation->error, "%s", flag);
    return false;
}

static bool check_kind(weft *simulation, const char *form, bool has_timeline)
{
    struct error *error = &simulation->error;
    if (simulation->is_saved) {
        return !has_timeline || simulation->result->kind == REPORT_RUN ||
               FAIL_KEY(error, "--timeline", "shows one run, and this result is not one");
    }
    if (!handle_read_sweep(simulation)) {
        return false;
    }
    if (has_timeline && simulation->sweep.is_experiment) {
        return FAIL_KEY(error, "--timeline",
                        "shows one run, and this is a sweep; pick a point with --set for each "
                        "swept key, and drop seeds with --set run.seeds=null");
    }
    if (!form || strcmp(form, "nccl-tests") != 0) {
        return true;
    }
    if (simulation->logs.count) {
        return FAIL_KEY(error, "--format",
                        "nccl-tests has no room for two times a row; give table, json or csv");
    }
    return !sweep_lacks_collectives(&simulation->sweep) ||
           FAIL_KEY(error, "--format",
                    "nccl-tests lists collectives, and this workload has none; use an op such as "
                    "allreduce, or another format");
}

static bool hold_folder(weft *simulation, const char *folder)
{
    out_folder_close(&simulation->folder);
    const char *kept = arena_printf(&simulation->edited.arena, "%s", folder);
    return kept ? open_folder(simulation, kept, &simulation->folder) ||
                      (!is_source(simulation, folder) && blame(simulation, "--out"))
                : FAIL_MEMORY(&simulation->error);
}

weft_status weft_prepare(weft *simulation, const char *form, const char *folder,
                         const char *timeline)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    return call_end(simulation, check_kind(simulation, form, timeline) &&
                                    (!folder || hold_folder(simulation, folder)) &&
                                    (!timeline || check_timeline_file(simulation, timeline) ||
                                     blame(simulation, "--timeline")));
}

int weft_reads(const weft *simulation, const char *file)
{
    return simulation && file && inputs_include(&simulation->inputs, file);
}

static bool can_save(weft *simulation, const char *path)
{
    return handle_needs(simulation, path, "a path") &&
           (simulation->result->object ||
            FAIL(&simulation->error, "there is no result; call a command such as weft_run first"));
}

weft_status weft_save(weft *simulation, const char *folder)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    if (!can_save(simulation, folder)) {
        return call_end(simulation, false);
    }
    bool is_held = simulation->folder.path && is_same_file(simulation->folder.path, folder);
    struct out_folder own = {0};
    bool done = (is_held || open_folder(simulation, folder, &own)) &&
                out_folder_save(is_held ? &simulation->folder : &own, &simulation->inputs,
                                simulation->result->object, !is_source(simulation, folder),
                                &simulation->notes, &simulation->error);
    out_folder_close(&own);
    return call_end(simulation, done);
}

weft_status weft_save_timeline(weft *simulation, const char *file)
{
    if (!call_begin(simulation)) {
        return WEFT_FAILED;
    }
    struct error *error = &simulation->error;
    const json_t *result = simulation->result->object;
    struct text text = {0};
    size_t left_out = 0;
    bool done = can_save(simulation, file) &&
                inputs_check_spared(&simulation->inputs, file, error) &&
                report_timeline(result, REPORT_TIMELINE_MAX_BYTES, &text, &left_out, error) &&
                file_replace(file, (struct content){.text = &text}, error);
    text_free(&text);
    if (done && left_out) {
        note(&simulation->notes, "warning: %s leaves out %zu events, to stay within its size", file,
             left_out);
    }
    double unrecorded = json_get_number(json_object_get(result, "timeline"), "dropped");
    if (done && unrecorded > 0) {
        note(&simulation->notes,
             "warning: %s lacks %s spans, since a run records only a limited number for each op; "
             "to see them all, run fewer ops, repeats or micro-batches",
             file, format_count(unrecorded).text);
    }
    return call_end(simulation, done);
}
