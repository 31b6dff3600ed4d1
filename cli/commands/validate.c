/* weft validate: simulates the rows of an nccl-tests log, beside their measured times. */
#include "cli/commands/commands.h"
#include "cli/delivery.h"

static const struct flag explain_flag = {
    "explain", NULL, "simulate the usual causes of a slow log; list those that fit", false};

static weft_status compare(weft *simulation, const void *arguments, weft_progress progress,
                           void *context)
{
    return weft_validate(simulation, argument(arguments, &op_flag),
                         argument(arguments, &explain_flag) ? WEFT_EXPLAIN : 0, progress, context);
}

static weft_status validate(const struct arguments *arguments, weft *simulation)
{
    struct long_call work = {argument(arguments, &explain_flag) ? "diagnosing"
                                                                : "simulating the log's rows",
                             usable_cores(), compare, arguments};
    struct delivery delivery;
    weft_status status = delivery_open(arguments, simulation, &delivery);
    return status ? status : delivery_supervise(&delivery, simulation, work);
}

const struct command validate_command = {
    .name = "validate",
    .operands = "SCENARIO LOG",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "simulate an nccl-tests log's rows beside their measured times",
    .details =
        "Simulates each row of an nccl-tests log on the scenario's cluster, in place of its\n"
        "workload, and prints measured, simulated and closed-form times with the errors.\n\n"
        "  weft validate cluster.yaml all_reduce_perf.log\n"
        "  weft validate cluster.yaml all_reduce_perf.log --explain\n",
    .flags = (const struct flag *const[]){&op_flag, &explain_flag, &set_flag, &plugin_flag,
                                          &json_flag, &format_flag, &out_flag, NULL},
    .run = validate,
};
