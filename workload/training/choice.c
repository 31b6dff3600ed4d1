/* Chooses the algorithm of each of a step's collectives, of which there may be many thousands. */
#include "workload/training/training.h"

#include <math.h>
#include <string.h>

/* In a step, for one kind of call. */
#define AFFORDABLE_TRANSFERS 4e6
#define SLOW_TRANSFERS 4e7
#define NEARLY_AS_FAST 1.05

struct option {
    struct chosen algorithm;
    const char *name; /* what it turns out to be */
    double time_s, latency_s, transfers;
    bool uses_network;
};

/* A ring gets a channel for each NIC. */
static bool algorithm_named(struct plan *plan, const char *name, struct chosen *algorithm,
                            struct error *error)
{
    return keys_set(lone_algorithm_keys, algorithm, "name", name, plan->arena, error) &&
           (strcmp(name, "ring") != 0 ||
            keys_set(lone_algorithm_keys, algorithm, "channels", "auto", plan->arena, error));
}

/* Plans it with its widest slices, only to see what it would cost. */
static bool try_option(struct collective_request request, struct option *option,
                       struct error *error)
{
    request.algorithm = option->algorithm;
    request.transfer_budget = 1;
    struct schedule *schedule = schedule_plan(&request, error);
    if (!schedule) {
        return false;
    }
    const struct schedule_facts *facts = schedule_facts(schedule);
    option->name = facts->algorithm;
    option->time_s = facts->expected_s;
    option->latency_s = facts->closed_form.latency_s;
    option->transfers = facts->local_transfers + facts->network_transfers;
    option->uses_network = facts->network_transfers > 0;
    schedule_destroy(schedule);
    return true;
}

static double calls_in_step(const struct training *training, const struct call *call)
{
    return call->kin_times * call->team_count * (double)training->spec->pp;
}

/* The lowest closed form among the schedules that the step can afford to simulate. */
static bool choose_affordable(struct plan *plan, const struct training *training, struct call *call,
                              const struct collective_request *request, struct error *error)
{
    static const char *const names[] = {"auto", "ring", "hierarchical", "direct",
                                        "halving-doubling"};
    struct option options[COUNT_OF(names)];
    double fewest = HUGE_VAL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        options[i] = (struct option){.time_s = HUGE_VAL, .transfers = HUGE_VAL};
        if (!algorithm_named(plan, names[i], &options[i].algorithm, error) ||
            (!try_option(*request, &options[i], error) && (i == 0 || error->kind != ERROR_INPUT))) {
            return false;
        }
        *error = (struct error){0};
        /* The last has by far the fewest transfers, but that is no reason to slow the step. */
        if (i == COUNT_OF(names) - 1 && options[i].time_s > NEARLY_AS_FAST * options->time_s) {
            options[i].transfers = HUGE_VAL;
        }
        fewest = fmin(fewest, options[i].transfers);
    }
    double most = fmax(AFFORDABLE_TRANSFERS / calls_in_step(training, call), 2 * fewest);
    const struct option *best = options;
    for (const struct option *option = options;
         options->transfers > most && option < options + COUNT_OF(options); option++) {
        if (option->transfers <= most && (best == options || option->time_s < best->time_s)) {
            best = option;
        }
    }
    if (best != options) {
        warn(&plan->notes,
             "for the %s group's %s, auto takes %s over %s, which has a lower closed form but "
             "would be slow to simulate",
             training->teams[call->team].label, collective_name(call->collective), best->name,
             options->name);
    }
    call->algorithm = best->algorithm;
    return true;
}

static bool is_named(const struct chosen *algorithm, const char *name)
{
    return strcmp(algorithm->kind->name, name) == 0;
}

static void warn_if_slow(const struct plan *plan, const struct training *training,
                         const struct call *call, const struct option *option)
{
    if (!call->stand_in.algorithm &&
        option->transfers * calls_in_step(training, call) > SLOW_TRANSFERS) {
        warn(plan->site->warnings,
             "%s: %s takes the %s groups over %s transfers a step, which is slow to simulate; %s "
             "needs far fewer",
             plan->item->name, call->algorithm.kind->name, training->teams[call->team].label,
             format_count(SLOW_TRANSFERS).text,
             call->team == TEAM_TENSOR ? "tensor_algorithm: ring" : "algorithm: auto");
    }
}

static bool use_tensor_algorithm(const struct plan *plan, const struct training *training,
                                 struct call *call, const struct collective_request *request,
                                 struct error *error)
{
    call->algorithm = training->spec->tensor_algorithm;
    struct option option = {.algorithm = call->algorithm};
    if (try_option(*request, &option, error)) {
        warn_if_slow(plan, training, call, &option);
        return true;
    }
    error->key[0] = '\0';
    error_under(error, "tensor_algorithm");
    return false;
}

/* A tensor group on NVLink has its links nearly to itself, so a finely sliced schedule there takes
 * its closed form, and a ring can hold the same links for as long with far fewer transfers. */
static bool stand_in_if_slow(struct plan *plan, const struct training *training, struct call *call,
                             const struct collective_request *request, const struct option *asked,
                             struct error *error)
{
    struct option ring = {0};
    if (asked->uses_network || training->merge_layers == 1 ||
        training->spec->merge_layers != TRAINING_AUTO) {
        return true;
    }
    if (!algorithm_named(plan, "ring", &ring.algorithm, error) ||
        !try_option(*request, &ring, error)) {
        return false;
    }
    double size_share = (asked->time_s - ring.latency_s) / (ring.time_s - ring.latency_s);
    if (asked->transfers > 2 * ring.transfers && size_share > 0) {
        call->algorithm = ring.algorithm;
        call->stand_in = (struct stand_in){asked->name, fmin(1, size_share),
                                           fmax(0, asked->time_s - ring.time_s)};
        warn(&plan->notes,
             "the tensor groups' %s is simulated as a ring with the same closed form; "
             "tensor_algorithm: %s is exact, and slow",
             asked->name, asked->name);
    }
    return true;
}

bool training_choose_algorithm(struct plan *plan, const struct training *training,
                               struct call *call, const struct collective_request *request,
                               struct error *error)
{
    const struct chosen *asked = &training->spec->algorithm;
    bool tensor = call->team == TEAM_TENSOR;
    if (tensor && training->spec->tensor_algorithm.kind) {
        return use_tensor_algorithm(plan, training, call, request, error);
    }
    if (!is_named(asked, "auto") && !(tensor && is_named(asked, "nccl"))) {
        call->algorithm = *asked;
        struct option option = {.algorithm = *asked};
        if (try_option(*request, &option, error)) {
            bool ok = !tensor || stand_in_if_slow(plan, training, call, request, &option, error);
            warn_if_slow(plan, training, call, &option);
            return ok;
        }
        /* One that reduces, but not on this fabric, is a mistake. */
        if (error->kind != ERROR_INPUT ||
            (call->team == TEAM_DATA && algorithm_supports(asked->kind, call->collective))) {
            return false;
        }
        *error = (struct error){0};
        warn(&plan->notes, "%s cannot serve the %s group's %s, which uses %s instead",
             asked->kind->name, training->teams[call->team].label,
             collective_name(call->collective), tensor ? "ring" : "auto");
    }
    return tensor ? algorithm_named(plan, "ring", &call->algorithm, error)
                  : choose_affordable(plan, training, call, request, error);
}
