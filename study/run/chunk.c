/* Sizes up a scenario before it runs: its work, the limits on that, and `chunk: auto`. */
#include "study/run/study.h"

#include <math.h>

#include "base/random.h"

#define AUTO_CHUNK_HOPS 1e7
#define AUTO_TRANSFERS 1e6
#define LOCAL_LINKS 2
#define NVLINK_FACTOR_MAX 16
#define SENT_BYTES_MAX 4e18

/* The mean over a few pairs of ranks, which are the same for every seed. */
static bool sample_paths(struct study *study, struct error *error)
{
    const struct fabric *fabric = study->fabric;
    struct router *router = router_create(fabric);
    if (!router) {
        return FAIL_MEMORY(error);
    }
    struct random random = {0};
    double links = 0;
    double paths = 0;
    for (int i = 0; i < 32; i++) {
        uint32_t from = fabric->rank_vertex[random_below(&random, fabric->rank_count)];
        uint32_t to = fabric->rank_vertex[(size_t)(i % 4) * fabric->rank_count / 4];
        struct route route;
        if (from != to && router_plan(router, from, to, false, &route) &&
            route.exit_nic != NO_INDEX) {
            for (struct route_step step = {0}; router_step(router, &route, &step);) {
                links += port_class(fabric, step.port)->medium != MEDIUM_DIRECT;
            }
            paths++;
        }
    }
    study->network_links = paths > 0 ? links / paths : LOCAL_LINKS;
    bool failed = router_failed(router);
    router_destroy(router);
    return !failed || FAIL_MEMORY(error);
}

/* Under a time limit, an item gets only as far as its own pace lets it. */
static double rounds_in_reach(const struct study *study, const struct plan *plan,
                              const struct work *round)
{
    double rounds = (double)plan->item->repeat;
    int64_t limit_ps = study->scenario->run.time_limit_ps;
    return limit_ps >= 0 && round->time_s > 0 ? fmin(rounds, ps_to_s(limit_ps) / round->time_s)
                                              : rounds;
}

static bool add_up_work(struct study *study, struct error *error)
{
    study->work = (struct work){0};
    for (uint32_t i = 0; i < study->workload->count; i++) {
        const struct plan *plan = &study->workload->plans[i];
        struct work round = plan_work(plan);
        double rounds = rounds_in_reach(study, plan, &round);
        work_add(&study->work, &round, rounds);
        if (round.transfers_at_once > TRANSFERS_AT_ONCE_MAX) {
            error_set(error, ERROR_INPUT,
                      "about %s transfers would be under way at once, and the limit is %s; use "
                      "fewer ranks or another algorithm",
                      format_count(round.transfers_at_once).text,
                      format_count(TRANSFERS_AT_ONCE_MAX).text);
        } else if (round.time_s * rounds > ps_to_s(TIME_MAX_PS)) {
            error_set(error, ERROR_INPUT,
                      "it would take about %s days, and simulated time ends at 10; make it "
                      "smaller, or set run.time_limit",
                      format_count(round.time_s * rounds / 86400).text);
        } else if ((round.local_bytes + round.network_bytes) * fmax(rounds, 1) > SENT_BYTES_MAX ||
                   study->work.local_bytes + study->work.network_bytes > SENT_BYTES_MAX) {
            error_set(error, ERROR_INPUT,
                      "the workload would send more than the limit of 4e18 bytes; make it smaller");
        } else {
            continue;
        }
        error_under(error, "workload.%s", plan->item->name);
        return false;
    }
    return true;
}

bool study_set_slices(struct study *study, double share, struct error *error)
{
    study->slice_share = fmin(share, 1);
    return catalogue_widen(&study->workload->catalogue, study->slice_share, error) &&
           add_up_work(study, error);
}

/* NVLink has no paths to choose and no congestion control, so its time hardly depends on the chunk.
 * Where it carries most of the work, longer trains on it buy shorter ones on the network. */
int64_t study_nvlink_chunk_bytes(const struct study *study, int64_t chunk_bytes)
{
    const struct work *work = &study->work;
    const struct network_spec *network = &study->scenario->network;
    if (study->scenario->run.chunk_bytes != CHUNK_AUTO || work->network_bytes <= 0 ||
        !fabric_has_nvlink(study->fabric)) {
        return chunk_bytes;
    }
    double dominance =
        LOCAL_LINKS * work->local_bytes / (study->network_links * work->network_bytes);
    double coarseness = (double)chunk_bytes / (double)(FINE_PACKETS * network->mtu_bytes);
    double factor = fmin(fmin(dominance * dominance, coarseness), NVLINK_FACTOR_MAX);
    return engine_chunk_bytes(network, (int64_t)((double)chunk_bytes * fmax(factor, 1)));
}

double study_chunk_hops(const struct study *study, int64_t chunk_bytes)
{
    const struct work *work = &study->work;
    double chunk = (double)chunk_bytes;
    double local_chunk = (double)study_nvlink_chunk_bytes(study, chunk_bytes);
    return LOCAL_LINKS * fmax(work->local_transfers, work->local_bytes / local_chunk) +
           study->network_links * fmax(work->network_transfers, work->network_bytes / chunk);
}

static int64_t auto_chunk_bytes(const struct study *study)
{
    const struct work *work = &study->work;
    const struct network_spec *network = &study->scenario->network;
    if (fabric_has_shared_channel(study->fabric)) {
        return network->mtu_bytes;
    }
    /* Bisects for the fewest packets that keep to the budget. */
    int64_t too_few = 0;
    int64_t enough =
        MIN(divide_up(work->largest_transfer_bytes, network->mtu_bytes), CHUNK_MAX_PACKETS);
    while (enough - too_few > 1) {
        int64_t packets = (too_few + enough) / 2;
        int64_t bytes = packets * network->mtu_bytes;
        double hops =
            LOCAL_LINKS * work->local_bytes / (double)study_nvlink_chunk_bytes(study, bytes) +
            study->network_links * work->network_bytes / (double)bytes;
        *(hops > AUTO_CHUNK_HOPS ? &too_few : &enough) = packets;
    }
    return enough * network->mtu_bytes;
}

static bool check_effort(const struct study *study, struct error *error)
{
    double effort = study_chunk_hops(study, study->chunk_bytes) + study->work.other_tasks;
    if (effort <= CHUNK_HOPS_MAX) {
        return true;
    }
    bool chunk_helps =
        study->scenario->run.chunk_bytes != CHUNK_AUTO &&
        study_chunk_hops(study, INT64_C(1) << 28) + study->work.other_tasks <= CHUNK_HOPS_MAX;
    return FAIL_KEY(error, chunk_helps ? "run.chunk" : "workload",
                    "the run would take about %.2g chunk-hops, and the limit is %.0g; %s", effort,
                    CHUNK_HOPS_MAX,
                    chunk_helps ? "use chunk: auto, or a larger one"
                                : "use fewer ranks, bytes or repeats, or set run.time_limit");
}

bool study_size_up(struct study *study, struct error *error)
{
    const struct network_spec *network = &study->scenario->network;
    int64_t wanted_bytes = study->scenario->run.chunk_bytes;
    if (!engine_check_classes(study->fabric, study->workload->traffic_classes, error) ||
        !sample_paths(study, error) || !study_set_slices(study, 1, error)) {
        return false;
    }
    if (wanted_bytes == CHUNK_AUTO) {
        double transfers = study->work.local_transfers + study->work.network_transfers;
        if (transfers > AUTO_TRANSFERS &&
            !study_set_slices(study, AUTO_TRANSFERS / transfers, error)) {
            return false;
        }
        wanted_bytes = auto_chunk_bytes(study);
    }
    study->chunk_bytes = engine_chunk_bytes(network, MAX(wanted_bytes, network->mtu_bytes));
    return check_effort(study, error);
}
