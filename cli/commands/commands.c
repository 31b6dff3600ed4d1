#include "cli/commands/commands.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

const struct flag set_flag = {"set", "KEY=VALUE", "change a key, named by its dotted path", true};
const struct flag plugin_flag = {"plugin", "FILE", "load a congestion control or a load balancer",
                                 true};
const struct flag json_flag = {"json", NULL, "print one JSON object", false};
const struct flag out_flag = {"out", "DIR", "write result.json, report.html, tables and figures",
                              false};
const struct flag timeline_flag = {"timeline", "FILE", "write a timeline that Perfetto opens",
                                   false};
const struct flag op_flag = {"op", "OP", "the collective, where the log does not say", false};
const struct flag format_flag = {"format", "FORMAT", "table (the default), json, csv or nccl-tests",
                                 false};

size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

weft_status command_add_each(weft *simulation, weft_status (*add)(weft *, const char *),
                             const char *const *words, size_t count)
{
    weft_status status = WEFT_OK;
    for (size_t i = 0; !status && i < count; i++) {
        status = console_call(simulation, add(simulation, words[i]));
    }
    return status;
}

weft_status command_add_plugins(const struct arguments *arguments, weft *simulation)
{
    size_t count;
    const char *const *paths = argument_list(arguments, &plugin_flag, &count);
    return command_add_each(simulation, weft_add_plugin, paths, count);
}

static weft_status set_key(weft *simulation, const char *assignment)
{
    struct error error;
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment) {
        error_set(&error, ERROR_INPUT,
                  "--set %.200s: is not KEY=VALUE; write it as in --set run.seed=2", assignment);
        return console_fail(&error);
    }
    char *key = strndup(assignment, (size_t)(equals - assignment));
    if (!key) {
        error_set_no_memory(&error);
        return console_fail(&error);
    }
    weft_status status = console_call(simulation, weft_set(simulation, key, equals + 1));
    free(key);
    return status;
}

static bool check_one_stdin(const struct arguments *arguments, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        count += strcmp(arguments->operands[i], "-") == 0;
    }
    return count <= 1 ||
           FAIL(error, "%s cannot both be standard input; name a file for one",
                strcmp(arguments->operands[0], "-") == 0 ? "the scenario and the log" : "two logs");
}

weft_status command_load(const struct arguments *arguments, weft *simulation)
{
    struct error error;
    if (!check_one_stdin(arguments, &error)) {
        return console_fail(&error);
    }
    weft_status status = console_call(simulation, weft_load(simulation, arguments->operands[0]));
    status = status ? status : command_add_plugins(arguments, simulation);
    size_t count;
    const char *const *assignments = argument_list(arguments, &set_flag, &count);
    for (size_t i = 0; !status && i < count; i++) {
        status = set_key(simulation, assignments[i]);
    }
    return status ? status
                  : command_add_each(simulation, weft_add_log, arguments->operands + 1,
                                     arguments->operand_count - 1);
}
