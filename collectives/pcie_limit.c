/* Adds up a schedule's transfers by their ends, and has the gauge weigh them stage by stage. */
#include "collectives/pcie_limit.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/map.h"
#include "collectives/algorithm.h"

/* Past either, the nodes seen so far stand for the rest. */
#define STEPS_MAX 1000000
#define PAIRS_MAX 65536

/* What runs in turn: phases, or their rounds. Rounds that share a stage are weighed as one. */
#define ROUND_STAGES 64
#define STAGES (SCHEDULE_MAX_PHASES + ROUND_STAGES)

struct stage_pairs {
    struct pair_load *list;
    size_t count, capacity;
    struct map by_ends;
};

struct tally {
    struct stage_pairs stages[STAGES];
    size_t steps, pairs;
};

bool limit_needs_note(double form_s, double limited_s)
{
    return limited_s > 1.1 * form_s;
}

static bool add_pair(struct tally *tally, size_t stage, struct pair_load pair)
{
    struct stage_pairs *pairs = &tally->stages[stage];
    uint64_t key = map_pair(pair.from, 2 * pair.to + pair.via_rail);
    uint32_t index = map_get(&pairs->by_ends, key);
    if (index < pairs->count) {
        pairs->list[index].bytes += pair.bytes;
        return true;
    }
    if (!ARRAY_RESERVE(pairs->list, pairs->capacity, pairs->count + 1) ||
        !map_put(&pairs->by_ends, key, (uint32_t)pairs->count)) {
        return false;
    }
    pairs->list[pairs->count++] = pair;
    tally->pairs++;
    return true;
}

static size_t stage_of(const struct schedule *schedule, const struct step *step)
{
    if (step->round > 0) {
        return SCHEDULE_MAX_PHASES + step->round % ROUND_STAGES;
    }
    return schedule->phases_overlap ? 0 : step->transfer.phase;
}

static bool add_rank(const struct schedule *schedule, uint32_t rank, struct tally *tally)
{
    uint32_t strands = schedule->pattern->shape(schedule, rank).strands;
    for (struct spot at = {rank, 0, 0}; at.strand < strands; tally->steps++) {
        struct step step = {0};
        if (!schedule->pattern->step(schedule, at, &step)) {
            at = (struct spot){rank, at.strand + 1, 0};
            continue;
        }
        at.index++;
        const struct transfer *transfer = &step.transfer;
        struct pair_load pair = {rank, step.to.endpoint, transfer->via_rail,
                                 (double)transfer->bytes};
        if (step.sends && pair.to != rank && !add_pair(tally, stage_of(schedule, &step), pair)) {
            return false;
        }
    }
    return true;
}

static bool add_nodes(const struct schedule *schedule, struct tally *tally)
{
    const struct domains *domains = &schedule->domains;
    uint32_t first = domains->index_of[schedule->request.root];
    for (uint32_t i = 0; i < domains->count; i++) {
        const struct domain *node = &domains->list[(first + i) % domains->count];
        for (uint32_t place = 0; place < node->size; place++) {
            if (tally->steps > STEPS_MAX || tally->pairs > PAIRS_MAX) {
                return true;
            }
            if (!add_rank(schedule, node->members[place], tally)) {
                return false;
            }
        }
    }
    return true;
}

static bool weigh_stages(struct schedule *schedule, const struct tally *tally)
{
    const struct link_gauge *gauge = &schedule->request.gauge;
    struct schedule_facts *facts = &schedule->facts;
    struct busiest_link worst = {0};
    double time_s = facts->closed_form.latency_s;
    for (size_t stage = 0; stage < STAGES; stage++) {
        const struct stage_pairs *pairs = &tally->stages[stage];
        struct busiest_link busiest = {0};
        if (pairs->count > 0 && !gauge->weigh(gauge->context, schedule->request.layout, pairs->list,
                                              pairs->count, &busiest)) {
            return false;
        }
        time_s += busiest.time_s;
        worst = busiest.is_pcie && busiest.time_s > worst.time_s ? busiest : worst;
    }
    if (!worst.is_pcie) {
        return true;
    }
    facts->expected_s = fmax(facts->expected_s, time_s);
    if (limit_needs_note(facts->closed_form.time_s, time_s)) {
        plan_note(schedule, PCIE_NOTE, worst.name.text, format_byte_rate(worst.rate_Bps).text,
                  format_time(time_s).text);
    }
    return !schedule->out_of_memory;
}

bool pcie_limit_schedule(struct schedule *schedule)
{
    if (!schedule->request.gauge.weigh) {
        return true;
    }
    struct tally tally = {0};
    bool ok = add_nodes(schedule, &tally) && weigh_stages(schedule, &tally);
    for (size_t stage = 0; stage < STAGES; stage++) {
        free(tally.stages[stage].list);
        map_free(&tally.stages[stage].by_ends);
    }
    return ok;
}
