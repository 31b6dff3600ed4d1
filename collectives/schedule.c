/* Plans a collective: the table of algorithms, and `auto`'s choice among them. */
#include "collectives/algorithm.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

static const struct algorithm auto_algorithm = {
    .kind = {.name = "auto", .help = "the lowest closed form among the algorithms that apply"},
    .collectives = FOR_ALL,
};

/* On a tie, `auto` takes the earlier. */
const struct kind *const algorithm_kinds[] = {
    &auto_algorithm.kind,
    &ring_algorithm.kind,
    &tree_algorithm.kind,
    &hierarchical_algorithm.kind,
    &direct_algorithm.kind,
    &pxn_algorithm.kind,
    &leader_algorithm.kind,
    &double_tree_algorithm.kind,
    &halving_doubling_algorithm.kind,
    &torus_algorithm.kind,
    &nvls_algorithm.kind,
    &sharp_algorithm.kind,
    &nccl_algorithm.kind,
    NULL,
};

const char *collective_name(enum collective collective)
{
    static const char *const names[] = {"allreduce", "allgather", "reducescatter", "alltoall",
                                        "broadcast", "reduce",    "sendrecv"};
    return names[collective];
}

double collective_busbw_factor(enum collective collective, double ranks)
{
    if ((1U << collective) & (FOR_ROOTED | FOR(SENDRECV))) {
        return 1;
    }
    return (collective == COLLECTIVE_ALLREDUCE ? 2 : 1) * (ranks - 1) / ranks;
}

bool algorithm_supports(const struct kind *algorithm, enum collective collective)
{
    return ((const struct algorithm *)algorithm)->collectives & (1U << collective);
}

static bool refuse_algorithm(const struct collective_request *request, struct error *error)
{
    struct text others = {0};
    for (const struct kind *const *kind = algorithm_kinds; *kind; kind++) {
        if (algorithm_supports(*kind, request->collective)) {
            text_printf(&others, "%s%s", others.length ? ", " : "", (*kind)->name);
        }
    }
    error_set_key(error, "algorithm", "%s has no schedule for %s; use one of %s",
                  request->algorithm.kind->name, collective_name(request->collective),
                  text_chars(&others));
    text_free(&others);
    return false;
}

static bool check_request(const struct collective_request *request, struct error *error)
{
    if (request->layout->count == 0) {
        return FAIL_KEY(error, "ranks", "the group is empty; give at least one rank");
    }
    if (request->root >= request->layout->count) {
        return FAIL_KEY(error, "root", "is not in the group; give one of its ranks");
    }
    return !request->algorithm.kind ||
           algorithm_supports(request->algorithm.kind, request->collective) ||
           refuse_algorithm(request, error);
}

/* A plan whose closed form is not under `rival_s` has lost, and need not be weighed further. */
static bool plan_with(struct schedule *schedule, const struct algorithm *algorithm,
                      const void *params, double rival_s, struct error *error)
{
    schedule->facts.algorithm = algorithm->kind.name;
    bool planned = algorithm->plan(schedule, params, error);
    schedule->facts.expected_s =
        fmax(schedule->facts.expected_s, schedule->facts.closed_form.time_s);
    if (planned && !schedule->out_of_memory && schedule->facts.expected_s < rival_s) {
        schedule->out_of_memory = !pcie_limit_schedule(schedule);
    }
    return schedule->out_of_memory ? FAIL_MEMORY(error) : planned;
}

/* `blank` has its domains and no plan. Each candidate is planned on a copy, and thrown away. */
static const struct algorithm *lowest_closed_form(const struct schedule *blank, struct error *error)
{
    const struct algorithm *best = NULL;
    double best_s = HUGE_VAL;
    for (const struct kind *const *kind = algorithm_kinds; *kind; kind++) {
        const struct algorithm *algorithm = (const struct algorithm *)*kind;
        if (!algorithm_supports(*kind, blank->request.collective) || !algorithm->suits_auto ||
            !algorithm->suits_auto(blank)) {
            continue;
        }
        struct schedule trial = *blank;
        trial.arena = (struct arena){0};
        bool planned = plan_with(&trial, algorithm, algorithm->auto_params, best_s, error);
        arena_free(&trial.arena);
        if (!planned && error->kind == ERROR_SYSTEM) {
            return NULL;
        }
        if (planned && (!best || trial.facts.expected_s < best_s * (1 - 1e-9))) {
            best = algorithm;
            best_s = trial.facts.expected_s;
        }
    }
    if (best) {
        *error = (struct error){0};
    }
    return best;
}

static struct shape no_strands(const struct schedule *schedule, uint32_t endpoint)
{
    (void)schedule;
    (void)endpoint;
    return (struct shape){0, 0};
}

static bool plan_alone(struct schedule *schedule, const struct algorithm *algorithm,
                       struct error *error)
{
    static const struct pattern nothing = {.shape = no_strands};
    schedule->pattern = &nothing;
    schedule->facts.algorithm = (algorithm->plan ? algorithm : &direct_algorithm)->kind.name;
    schedule->facts.launch_ps = 0;
    schedule->facts.closed_form = (struct closed_form){.formula = "0", .inputs = "N = 1"};
    schedule->facts.notes[0] = "one rank has nothing to send";
    return plan_blocks(schedule, 1, error);
}

static bool plan_chosen(struct schedule *schedule, struct error *error)
{
    struct chosen chosen = schedule->request.algorithm;
    const struct algorithm *algorithm =
        chosen.kind ? (const struct algorithm *)chosen.kind : &auto_algorithm;
    if (schedule->ranks == 1) {
        return plan_alone(schedule, algorithm, error);
    }
    if (algorithm != &auto_algorithm) {
        return plan_with(schedule, algorithm, chosen.params, HUGE_VAL, error);
    }
    algorithm = lowest_closed_form(schedule, error);
    return algorithm && plan_with(schedule, algorithm, algorithm->auto_params, HUGE_VAL, error);
}

static void note_hardware(struct schedule *schedule)
{
    const struct level *local = &schedule->request.layout->local;
    const struct schedule_facts *facts = &schedule->facts;
    double time_s = facts->closed_form.time_s;
    if (time_s == 0) {
        return;
    }
    double local_s = facts->local_bytes / schedule->ranks / local_link(schedule).rate_Bps;
    if (local->efficiency > 0 && local->efficiency < 0.95 && local_s > 0.2 * time_s) {
        plan_note(schedule, "the closed form takes %s at its full rate, of which %s is payload",
                  schedule->request.layout->has_nvlink ? "NVLink" : "PCIe",
                  format_share(local->efficiency).text);
    }
    if (ps_to_s(facts->launch_ps) > 0.05 * time_s) {
        plan_note(schedule, "the closed form leaves out the launch, which takes %s",
                  format_time(ps_to_s(facts->launch_ps)).text);
    }
}

static bool lay_out_endpoints(struct schedule *schedule, struct error *error)
{
    uint32_t reducers = schedule->uses_reducers ? schedule->request.layout->reducer_count : 0;
    schedule->endpoint_count = schedule->ranks + reducers;
    struct endpoint *at = plan_alloc(schedule, (size_t)schedule->endpoint_count + 1, sizeof *at);
    if (!at || schedule->out_of_memory) {
        return FAIL_MEMORY(error);
    }
    schedule->endpoints = at;
    for (uint32_t endpoint = 0; endpoint < schedule->endpoint_count; endpoint++, at++) {
        at->shape = schedule->pattern->shape(schedule, endpoint);
        at[1].first_strand = at->first_strand + at->shape.strands;
        at[1].first_inbox = at->first_inbox + (size_t)at->shape.strands * at->shape.inboxes;
    }
    return true;
}

static bool plan(struct schedule *schedule, struct error *error)
{
    const struct collective_request *request = &schedule->request;
    schedule->ranks = request->layout->count;
    schedule->facts.busbw_factor = collective_busbw_factor(request->collective, schedule->ranks);
    schedule->facts.launch_ps = MAX(request->gpu->launch_ps, 0);
    if (!domains_build(request->layout, &schedule->arena, &schedule->domains)) {
        return FAIL_MEMORY(error);
    }
    if (!plan_chosen(schedule, error)) {
        return false;
    }
    note_hardware(schedule);
    return lay_out_endpoints(schedule, error);
}

struct schedule *schedule_plan(const struct collective_request *request, struct error *error)
{
    if (!check_request(request, error)) {
        return NULL;
    }
    struct schedule *schedule = calloc(1, sizeof *schedule);
    if (!schedule) {
        error_set_no_memory(error);
        return NULL;
    }
    schedule->request = *request;
    if (!plan(schedule, error)) {
        schedule_destroy(schedule);
        return NULL;
    }
    return schedule;
}

const struct schedule_facts *schedule_facts(const struct schedule *schedule)
{
    return &schedule->facts;
}

void schedule_destroy(struct schedule *schedule)
{
    if (schedule) {
        arena_free(&schedule->arena);
        free(schedule);
    }
}
