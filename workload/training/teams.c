/* Groups a training item's ranks, and plans each group's collectives. */
#include "workload/training/training.h"

#include <math.h>
#include <stdlib.h>

#include "workload/node_links.h"

void training_form_teams(struct training *training)
{
    const struct training_spec *spec = training->spec;
    uint32_t tp = (uint32_t)spec->tp;
    uint32_t dp = (uint32_t)spec->dp;
    uint32_t ep = (uint32_t)spec->ep;
    bool tied = spec->pp > 1 && spec->model.embeddings == EMBEDDINGS_TIED;
    training->stage_size = tp * dp;
    training->rank_count = training->stage_size * (uint32_t)spec->pp;
    struct team *teams = training->teams;
    teams[TEAM_TENSOR] = (struct team){"tensor", PARALLEL_TENSOR, tp, 1};
    teams[TEAM_DATA] = (struct team){"data", PARALLEL_DATA, dp, tp};
    teams[TEAM_EXPERT] = (struct team){"expert", PARALLEL_EXPERT, ep, tp};
    teams[TEAM_EXPERT_DATA] = (struct team){"expert data", PARALLEL_DATA, dp / ep, tp * ep};
    teams[TEAM_ENDS] = (struct team){"embedding", PARALLEL_PIPELINE, tied ? 2 : 1,
                                     tied ? training->rank_count - training->stage_size : 1};
}

/* Every rank sends each the same share of its tokens, and gets those tokens back. */
bool training_route_tokens(struct plan *plan, struct training *training, struct error *error)
{
    const struct training_spec *spec = training->spec;
    size_t ranks = (size_t)spec->ep;
    if (spec->skew == 0 || ranks == 1) {
        return true;
    }
    double *loads = arena_alloc(plan->arena, ranks, sizeof *loads);
    double *returned = arena_alloc(plan->arena, ranks * ranks, sizeof *returned);
    struct key_list *rows = arena_alloc(plan->arena, 2 * ranks, sizeof *rows);
    if (!loads || !returned || !rows) {
        return FAIL_MEMORY(error);
    }
    double total = 0;
    for (int64_t expert = 0; expert < spec->model.experts; expert++) {
        double weight = pow((double)expert + 1, -spec->skew);
        loads[expert * spec->ep / spec->model.experts] += weight;
        total += weight;
    }
    for (size_t from = 0; from < ranks; from++) {
        loads[from] *= (double)ranks / total;
        for (size_t to = 0; to < ranks; to++) {
            returned[from * ranks + to] = loads[from];
        }
        rows[from] = (struct key_list){loads, ranks};
        rows[ranks + from] = (struct key_list){&returned[from * ranks], ranks};
    }
    training->expert_loads = loads;
    training->legs[LEG_DISPATCH].matrix = (struct key_list){rows, ranks};
    training->legs[LEG_COMBINE].matrix = (struct key_list){rows + ranks, ranks};
    return true;
}

static double expected_s(const struct planned_collective *planned)
{
    const struct schedule_facts *facts = schedule_facts(planned->schedule);
    return facts->expected_s + ps_to_s(facts->launch_ps);
}

/* An uneven all-to-all's size is that of its heaviest sender. */
static double size_of(const struct training *training, const struct call *call)
{
    if (call->stand_in.algorithm) {
        return ceil(call->bytes * call->stand_in.size_share);
    }
    return ceil(call->bytes * (call->leg == LEG_COMBINE ? training->expert_loads[0] : 1));
}

static struct collective_request request_of(const struct plan *plan,
                                            const struct training *training,
                                            const struct call *call, const struct group *group)
{
    return (struct collective_request){
        .collective = call->collective,
        .algorithm = call->algorithm,
        .size_bytes = (int64_t)size_of(training, call),
        .layout = &group->layout,
        .gpu = plan->site->gpu,
        .gauge = node_links_gauge(plan->site->fabric),
        .uneven = call->leg == LEG_NONE ? NULL : &training->legs[call->leg],
    };
}

static bool plan_team(struct plan *plan, const struct training *training, const struct call *call,
                      const struct group *group, struct team_call *result, struct error *error)
{
    struct collective_request one = request_of(plan, training, call, group);
    struct collective_request merged = one;
    merged.size_bytes *= call->merged;
    /* Both of its stages list a call between the ends. */
    double times = call->team == TEAM_ENDS ? call->times / 2 : call->times;
    result->planned = plan_collective(plan, group, merged, times, error);
    result->delay_ps = s_to_ps(call->merged * call->stand_in.delay_s);
    if (!result->planned || call->merged == 1) {
        return result->planned != NULL;
    }
    const struct planned_collective *alone = plan_collective(plan, group, one, 0, error);
    if (alone) {
        double lost_s = call->merged * expected_s(alone) - expected_s(result->planned);
        result->delay_ps += s_to_ps(fmax(0, lost_s));
    }
    return alone != NULL;
}

static double kin_times(const struct training *training, uint32_t stage, const struct call *call)
{
    if (training->teams[call->team].parallelism != PARALLEL_DATA) {
        return call->times;
    }
    double times = 0;
    for (const struct call *other = training->stages[stage].calls; other; other = other->next) {
        times +=
            other->team == call->team && other->collective == call->collective ? other->times : 0;
    }
    return times;
}

/* `members` is scratch. */
static bool plan_call(struct plan *plan, const struct training *training, uint32_t stage,
                      struct call *call, uint32_t *members, struct error *error)
{
    const struct team *team = &training->teams[call->team];
    if (size_of(training, call) * call->merged > (double)SIZE_MAX_BYTES) {
        return FAIL(error,
                    "a collective would hold %.2g bytes, and the limit is %.0g; use fewer "
                    "tokens, or smaller activations",
                    size_of(training, call) * call->merged, (double)SIZE_MAX_BYTES);
    }
    call->kin_times = kin_times(training, stage, call);
    call->team_count = training->stage_size / (call->team == TEAM_ENDS ? 1 : team->size);
    call->by_team = arena_alloc(plan->arena, call->team_count, sizeof *call->by_team);
    if (!call->by_team) {
        return FAIL_MEMORY(error);
    }
    for (uint32_t i = 0; i < call->team_count; i++) {
        uint32_t first = (call->team == TEAM_ENDS ? 0 : stage * training->stage_size) +
                         i / team->stride * team->stride * team->size + i % team->stride;
        for (uint32_t member = 0; member < team->size; member++) {
            members[member] = training->ranks[first + member * team->stride];
        }
        const struct group *group = plan_group(plan, team->label, members, team->size, error);
        if (!group) {
            return false;
        }
        struct collective_request request = request_of(plan, training, call, group);
        if ((i == 0 && !training_choose_algorithm(plan, training, call, &request, error)) ||
            !plan_team(plan, training, call, group, &call->by_team[i], error)) {
            return false;
        }
    }
    return true;
}

static bool count_messages(struct plan *plan, const struct training *training, struct error *error)
{
    for (uint32_t i = training->stage_size; i < training->rank_count; i++) {
        if (!plan_transfers(plan, training->ranks[i - training->stage_size], training->ranks[i],
                            training_message_bytes(training),
                            2 * (double)training->spec->micro_batches, error)) {
            return false;
        }
    }
    return true;
}

bool training_plan_calls(struct plan *plan, const struct training *training, struct error *error)
{
    uint32_t *members = calloc(training->rank_count, sizeof *members);
    bool ok = members || FAIL_MEMORY(error);
    for (uint32_t stage = 0; ok && stage < training->spec->pp; stage++) {
        for (struct call *call = training->stages[stage].calls; ok && call; call = call->next) {
            ok = plan_call(plan, training, stage, call, members, error);
        }
    }
    free(members);
    return ok && count_messages(plan, training, error);
}
