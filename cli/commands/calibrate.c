/* weft calibrate: fits a scenario's constants to nccl-tests logs. */
#include "cli/commands/commands.h"
#include "cli/delivery.h"

static weft_status fit(weft *simulation, const void *arguments, weft_progress progress,
                       void *context)
{
    return weft_calibrate(simulation, argument(arguments, &op_flag), progress, context);
}

static weft_status calibrate(const struct arguments *arguments, weft *simulation)
{
    struct long_call work = {"fitting to the logs' rows", usable_cores(), fit, arguments};
    struct delivery delivery;
    weft_status status = delivery_open(arguments, simulation, &delivery);
    delivery.table_has_warnings = true; /* as the scenario's comments */
    return status ? status : delivery_supervise(&delivery, simulation, work);
}

const struct command calibrate_command = {
    .name = "calibrate",
    .operands = "SCENARIO LOG...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .summary = "fit a scenario's constants to nccl-tests logs",
    .details =
        "Fits the constants that the logs can determine, and prints the scenario with them set.\n"
        "Comments give each before and after, and the error on rows left out of the fit.\n\n"
        "  weft calibrate cluster.yaml all_reduce_perf.log alltoall_perf.log > fitted.yaml\n",
    .flags = (const struct flag *const[]){&op_flag, &set_flag, &plugin_flag, &json_flag, NULL},
    .run = calibrate,
};
