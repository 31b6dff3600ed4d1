/* Simulates a few short tests under each suspect, and names the one that parts them best. */
#include "study/diagnose/diagnosis.h"

#include <math.h>
#include <stdlib.h>

/* Two outcomes differ if one has this many times the other's bandwidth. */
#define DISTINCT_RATIO 1.25
#define MILD_DISTINCT_RATIO 1.1
#define TEST_BYTES (INT64_C(1) << 30)
#define PAIR_TURNS 3

enum scope {
    WHOLE,    /* the GPUs of the log */
    BY_GPU,   /* one GPU of each node, a turn for each */
    BY_PAIRS, /* two nodes, a turn for each pair */
};

/* The easiest come first, to run and to simulate. */
static const struct experiment {
    enum scope scope;
    enum collective collective;
    struct setting setting;
    const char *program, *flags, *text;
} experiments[] = {
    {BY_GPU, COLLECTIVE_ALLREDUCE, .program = "all_reduce_perf", " -x CUDA_VISIBLE_DEVICES=GPU",
     "run on one GPU of each node, for each GPU in turn"},
    {BY_PAIRS, COLLECTIVE_ALLREDUCE, .program = "all_reduce_perf", "",
     "run on the first two nodes, then the next two, and so on"},
    {WHOLE,
     COLLECTIVE_ALLREDUCE,
     {"network.queue_pairs", "16"},
     "all_reduce_perf",
     " -x NCCL_IB_QPS_PER_CONNECTION=16",
     "run with 16 queue pairs a connection"},
    {WHOLE,
     COLLECTIVE_ALLREDUCE,
     {"node.nccl.algorithm", "ring"},
     "all_reduce_perf",
     " -x NCCL_ALGO=Ring",
     "run with rings forced"},
    {WHOLE, COLLECTIVE_ALLTOALL, .program = "alltoall_perf", "", "run an all-to-all"},
};

/* Over an experiment's turns. */
struct outcome_range {
    double slowest_Bps, fastest_Bps;
};

/* A few turns stand for all: those that meet the places at which a slow part is tried, and one that
 * does not. */
static uint32_t turn_count(const struct site *site, enum scope scope)
{
    switch (scope) {
    case BY_GPU:
        return site->node_count < 2 || site->nodes[0].rank_count < 2 ? 0 : 2;
    case BY_PAIRS:
        return site->node_count < 4 ? 0 : PAIR_TURNS;
    default:
        return 1;
    }
}

/* `map->ranks` has room for all of the site's. */
static void place_turn(const struct site *site, enum scope scope, uint32_t turn,
                       struct rank_map *map)
{
    uint32_t first = scope != BY_PAIRS       ? 0
                     : turn + 1 < PAIR_TURNS ? 2 * turn
                                             : site->node_count - 2;
    map->count = 0;
    for (uint32_t n = first; n < (scope == BY_PAIRS ? first + 2 : site->node_count); n++) {
        const struct site_node *node = &site->nodes[n];
        for (uint32_t i = 0; i < node->rank_count; i++) {
            if (scope != BY_GPU || i == turn * (node->rank_count - 1)) {
                map->ranks[map->count++] = (struct mapped_rank){.gpu = node->first_rank + i};
            }
        }
    }
    map->first_group_size = map->count;
}

static int64_t test_bytes(const struct diagnosis *diagnosis)
{
    const struct clue *worst = &diagnosis->clues[0];
    return worst->large ? TEST_BYTES : worst->row->logged.size_bytes;
}

/* The slowest is 0 if some turn cannot be simulated. */
static struct outcome_range predict(struct diagnosis *diagnosis,
                                    const struct experiment *experiment, const struct guess *guess,
                                    struct rank_map *map)
{
    struct measured_row row = {"the next test",
                               {.test = collective_name(experiment->collective),
                                .run = &(struct nccl_run){.aggregated = 1},
                                .size_bytes = test_bytes(diagnosis)},
                               map};
    struct outcome_range range = {0};
    for (uint32_t turn = 0; turn < turn_count(&diagnosis->site, experiment->scope); turn++) {
        place_turn(&diagnosis->site, experiment->scope, turn, map);
        double busbw_Bps = (double)row.logged.size_bytes * bus_factor(row.logged.test, map->count) /
                           trial_time_s(diagnosis, guess, experiment->setting, &row, SEARCHING);
        range.slowest_Bps = turn ? fmin(range.slowest_Bps, busbw_Bps) : busbw_Bps;
        range.fastest_Bps = fmax(range.fastest_Bps, busbw_Bps);
    }
    return range;
}

static bool rates_differ(double one_Bps, double other_Bps, double ratio)
{
    return one_Bps > 0 && other_Bps > 0 &&
           fmax(one_Bps, other_Bps) > ratio * fmin(one_Bps, other_Bps);
}

static bool outcomes_differ(const struct diagnosis *diagnosis, struct outcome_range one,
                            struct outcome_range other)
{
    double ratio = diagnosis->mild ? MILD_DISTINCT_RATIO : DISTINCT_RATIO;
    return rates_differ(one.slowest_Bps, other.slowest_Bps, ratio) ||
           rates_differ(one.fastest_Bps, other.fastest_Bps, ratio);
}

/* Counts the pairs that it parts. Parting the best suspect from one like it outweighs the rest. */
static size_t worth_of(const struct diagnosis *diagnosis, const struct suspect *suspects,
                       size_t count, const struct outcome_range *ranges)
{
    size_t worth = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = i + 1; k < count; k++) {
            if (ranges[i].slowest_Bps <= 0 || ranges[k].slowest_Bps <= 0) {
                return 0;
            }
            if (outcomes_differ(diagnosis, ranges[i], ranges[k])) {
                worth +=
                    !i && suspects_alike(diagnosis, suspects, &suspects[k]) ? count * count : 1;
            }
        }
    }
    return worth;
}

static void add_command(const struct diagnosis *diagnosis, const struct experiment *experiment,
                        struct rank_map *map, const struct json_sink *out)
{
    const struct site *site = &diagnosis->site;
    place_turn(site, experiment->scope, 0, map);
    uint32_t each = experiment->scope == BY_GPU ? 1 : site->nodes[0].rank_count;
    struct label size = diagnosis->clues[0].large
                            ? label_printf("1G")
                            : label_printf("%lld", (long long)test_bytes(diagnosis));
    struct text command = {0};
    text_printf(&command, "mpirun -np %u -N %u", map->count, each);
    if (experiment->scope == BY_PAIRS) {
        text_printf(&command, " -H NODE_A:%u,NODE_B:%u", each, each);
    }
    text_printf(&command, "%s %s -b %s -e %s", experiment->flags, experiment->program, size.text,
                size.text);
    sink_take_text(out, "command", &command);
}

static void add_experiment(const struct diagnosis *diagnosis, const struct experiment *experiment,
                           const struct suspect *suspects, size_t count,
                           const struct outcome_range *ranges, const struct json_sink *out)
{
    struct text text = {0};
    text_add(&text, experiment->text);
    bool parts_all = true;
    for (size_t i = 0; i < count; i++) {
        struct json_sink row = sink_row(out, "outcomes");
        struct findings found = sink_findings(&row);
        found_text(&found, "cause", suspects[i].cause->name);
        found_number(&found, "slowest_busbw_Bps", ranges[i].slowest_Bps);
        found_number(&found, "fastest_busbw_Bps", ranges[i].fastest_Bps);
        for (size_t k = 0; k < i; k++) {
            parts_all &= outcomes_differ(diagnosis, ranges[i], ranges[k]);
        }
    }
    text_add(&text, parts_all ? "" : "; where it gives two suspects the same, their checks decide");
    sink_take_text(out, "text", &text);
}

void next_test_add(struct diagnosis *diagnosis, const struct suspect *suspects, size_t count,
                   const struct json_sink *out)
{
    struct rank_map map = {.ranks =
                               arena_alloc(&diagnosis->arena, diagnosis->clues[0].row->ranks->count,
                                           sizeof *map.ranks)};
    *out->failed |= !map.ranks;
    struct outcome_range ranges[COUNT_OF(experiments)][CAUSE_COUNT] = {0};
    size_t best = 0, best_worth = 0, rivals = 0;
    for (size_t i = 1; i < count; i++) {
        rivals += suspects_alike(diagnosis, suspects, &suspects[i]);
    }
    /* It will do to part the best suspect from most of those like it. */
    size_t enough = rivals ? (rivals / 2 + 1) * count * count : 1;
    size_t step_count = COUNT_OF(experiments);
    double step_share = (1 - diagnosis->share_done) / (double)step_count;
    for (size_t e = 0; map.ranks && count > 1 && best_worth < enough && e < COUNT_OF(experiments);
         e++) {
        for (size_t i = 0; i < count; i++) {
            ranges[e][i] = predict(diagnosis, &experiments[e], &suspects[i].guess, &map);
        }
        size_t worth = worth_of(diagnosis, suspects, count, ranges[e]);
        best = worth > best_worth ? e : best;
        best_worth = MAX(worth, best_worth);
        diagnosis->share_done += step_share;
    }
    struct json_sink test = sink_object(out, "next_test");
    if (best_worth) {
        add_command(diagnosis, &experiments[best], &map, &test);
        add_experiment(diagnosis, &experiments[best], suspects, count, ranges[best], &test);
        return;
    }
    const struct usual_cause *cause = suspects[0].cause;
    sink_put(&test, "command", cause_check(&diagnosis->site, cause));
    sink_put(&test, "text",
             json_sprintf("check for %s, which shows as %s", cause->title, cause->sign));
}
