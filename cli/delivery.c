#include "cli/delivery.h"

#include "base/text/lines.h"
#include "base/text/names.h"
#include "cli/commands/commands.h"
#include "cli/workers/supervisor.h"

#include <string.h>

enum {
    TABLE,
    JSON
};

static const char *const formats[] = {"table", "json", "csv", "nccl-tests", NULL};

weft_status delivery_read(const struct arguments *arguments, struct delivery *delivery)
{
    *delivery = (struct delivery){.folder = argument(arguments, &out_flag),
                                  .timeline = argument(arguments, &timeline_flag)};
    struct error error;
    const char *format = argument(arguments, &format_flag);
    bool json = argument(arguments, &json_flag);
    bool ok = !format || (names_choose(format, formats, "--format", &delivery->format, &error) &&
                          (!json || delivery->format == JSON ||
                           FAIL(&error, "--json and --format ask for different output; keep one")));
    delivery->format = json ? JSON : delivery->format;
    return ok ? WEFT_OK : console_fail(&error);
}

weft_status delivery_prepare(const struct delivery *delivery, weft *simulation)
{
    weft_status status =
        console_call(simulation, weft_prepare(simulation, formats[delivery->format],
                                              delivery->folder, delivery->timeline));
    if (!status && weft_reads(simulation, "/dev/stdout")) {
        console_note(
            "weft: standard output leads into a file that is an input; send it to a new one");
        return WEFT_BAD_INPUT;
    }
    return status;
}

weft_status delivery_open(const struct arguments *arguments, weft *simulation,
                          struct delivery *delivery)
{
    weft_status status = delivery_read(arguments, delivery);
    status = status ? status : command_load(arguments, simulation);
    return status ? status : delivery_prepare(delivery, simulation);
}

static weft_status worse(weft_status a, weft_status b)
{
    return MAX(a, b);
}

static bool would_warn_twice(const struct delivery *delivery)
{
    return delivery->table_has_warnings && delivery->format == TABLE &&
           is_same_file("/dev/stdout", "/dev/stderr");
}

weft_status delivery_finish(const struct delivery *delivery, weft *simulation, weft_status status)
{
    if (status >= WEFT_BAD_INPUT) {
        return console_call(simulation, status);
    }
    if (!would_warn_twice(delivery)) {
        console_call(simulation, status);
    }
    const char *folder = delivery->folder;
    weft_status saved = folder ? console_call(simulation, weft_save(simulation, folder)) : WEFT_OK;
    status = worse(status, saved);
    if (delivery->timeline) {
        status = worse(
            status, console_call(simulation, weft_save_timeline(simulation, delivery->timeline)));
    }
    weft_status printed = console_result(simulation, formats[delivery->format]);
    if (printed == WEFT_BAD_INPUT) {
        /* The format does not fit this result, which is no reason to lose it. */
        status = status ? status : printed;
        printed = console_result(simulation, formats[TABLE]);
    }
    if (folder && !saved) {
        console_note("The report is %s%sreport.html", folder,
                     folder[strlen(folder) - 1] == '/' ? "" : "/");
    }
    return worse(status, printed);
}

weft_status delivery_supervise(const struct delivery *delivery, weft *simulation,
                               struct long_call work)
{
    struct supervisor supervisor;
    weft_status status = console_call(simulation, weft_set_workers(simulation, work.workers));
    status = status ? status : supervisor_start(&supervisor, work.activity);
    if (status) {
        return status;
    }
    status = work.call(simulation, work.options, supervisor_poll, &supervisor);
    supervisor_stop(&supervisor);
    return delivery_finish(delivery, simulation, status);
}
