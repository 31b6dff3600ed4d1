/* weft run: simulates one scenario in this process, or a sweep in workers. */
#include "base/keys/units.h"
#include "cli/commands/commands.h"
#include "cli/delivery.h"
#include "cli/workers/sweep_runner.h"

static const struct flag flows_flag = {"flows", NULL, "list every flow", false};
static const struct flag watch_flag = {
    "watch", "'SRC->DST'", "record two ranks' rate, window and round trip over time", true};
static const struct flag explain_flag = {
    "explain", NULL, "explain the gap to the closed form, and try remedies", false};
static const struct flag refine_flag = {
    "refine", NULL, "run again at smaller chunks; say how far the result moves", false};
static const struct flag workers_flag = {
    "workers", "N", "points or trials to run at once (default: one a core)", false};
static const struct flag launcher_flag = {
    "launcher", "COMMAND", "start each point through this, such as 'srun -n1'", false};
static const struct flag point_timeout_flag = {
    "point-timeout", "TIME", "give up on a point after this long on the wall clock", false};
static const struct flag keep_going_flag = {
    "keep-going", NULL, "record points that cannot run as failed; run the rest", false};

static bool read_options(const struct arguments *arguments, struct sweep_options *options,
                         struct error *error)
{
    int64_t workers = (int64_t)usable_cores();
    const char *text = argument(arguments, &workers_flag);
    if (text &&
        (!parse_count(text, &workers, error) || workers < 1 || workers > WEFT_WORKERS_MAX)) {
        return FAIL_KEY(error, "--workers", "'%.60s' is not a number of workers; give 1 to %d",
                        text, WEFT_WORKERS_MAX);
    }
    int64_t timeout_ps = 0;
    text = argument(arguments, &point_timeout_flag);
    if (text && !(parse_time(text, &timeout_ps, error) &&
                  (timeout_ps > 0 || FAIL(error, "must be above 0, such as 60s")))) {
        return argument_blame(&point_timeout_flag, error);
    }
    *options = (struct sweep_options){
        .workers = (size_t)workers,
        .launcher = argument(arguments, &launcher_flag),
        .point_timeout_s = ps_to_s(timeout_ps),
        .flags = (argument(arguments, &flows_flag) ? WEFT_FLOWS : 0U) |
                 (argument(arguments, &explain_flag) ? WEFT_EXPLAIN : 0U) |
                 (argument(arguments, &refine_flag) ? WEFT_REFINE : 0U) |
                 (argument(arguments, &keep_going_flag) ? WEFT_KEEP_GOING : 0U),
    };
    options->watched = argument_list(arguments, &watch_flag, &options->watched_count);
    options->plugins = argument_list(arguments, &plugin_flag, &options->plugin_count);
    return true;
}

static weft_status refuse_flags_for_sweeps(const struct arguments *arguments)
{
    static const struct flag *const for_sweeps[] = {&launcher_flag, &point_timeout_flag,
                                                    &keep_going_flag};
    for (size_t i = 0; i < COUNT_OF(for_sweeps); i++) {
        if (argument(arguments, for_sweeps[i])) {
            console_note("weft: --%s: is for the points of a sweep, and this is one run; leave it "
                         "out, or add --set run.seeds=1",
                         for_sweeps[i]->name);
            return WEFT_BAD_INPUT;
        }
    }
    return WEFT_OK;
}

static weft_status simulate(weft *simulation, const void *flags, weft_progress progress,
                            void *context)
{
    return weft_run(simulation, *(const unsigned *)flags, progress, context);
}

static weft_status run_alone(weft *simulation, const struct sweep_options *options,
                             const struct delivery *delivery)
{
    unsigned flags = options->flags | (delivery->folder || delivery->timeline ? WEFT_DETAIL : 0U);
    return delivery_supervise(delivery, simulation,
                              (struct long_call){"simulating", options->workers, simulate, &flags});
}

static weft_status run_in_workers(weft *simulation, const struct sweep_options *options,
                                  const struct delivery *delivery)
{
    bool interrupted = false;
    struct error setback = {0};
    weft_status status = run_sweep(simulation, options, &interrupted, &setback);
    if (status) {
        return status;
    }
    status = delivery_finish(delivery, simulation, weft_sweep_finish(simulation, interrupted));
    return setback.kind ? console_fail(&setback) : status;
}

static weft_status run(const struct arguments *arguments, weft *simulation)
{
    struct error error = {0};
    struct sweep_options options = {0};
    if (!read_options(arguments, &options, &error)) {
        return console_fail(&error);
    }
    struct delivery delivery;
    size_t points = 0;
    weft_status status = delivery_open(arguments, simulation, &delivery);
    status = status ? status
                    : command_add_each(simulation, weft_add_watch, options.watched,
                                       options.watched_count);
    status = status ? status : console_call(simulation, weft_count_points(simulation, &points));
    status = status || points ? status : refuse_flags_for_sweeps(arguments);
    return status ? status : (points ? run_in_workers : run_alone)(simulation, &options, &delivery);
}

const struct command run_command = {
    .name = "run",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "simulate a scenario or a sweep",
    .details =
        "Simulates a scenario, and prints each op beside its closed form. SCENARIO is a YAML\n"
        "or JSON file, - for standard input, or an example's name. A sweep runs its points in\n"
        "worker processes; with --out, the same command resumes it. Ctrl-C gives the partial\n"
        "result.\n\n"
        "  weft run gradient-sync --set workload.grads.size=1GB\n"
        "  weft run gradient-sync --set sweep.workload.grads.size=1KB..1GB --out sizes\n",
    .flags = (const struct flag *const[]){&set_flag, &plugin_flag, &json_flag, &format_flag,
                                          &flows_flag, &watch_flag, &explain_flag, &refine_flag,
                                          &out_flag, &timeline_flag, &workers_flag, &launcher_flag,
                                          &point_timeout_flag, &keep_going_flag, NULL},
    .run = run,
};
