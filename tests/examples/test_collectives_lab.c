/* The lessons of the all-reduce examples: 16 GB over 64 H100s, unless they say otherwise. */
#include "tests/support/check.h"
#include "tests/support/command.h"

#define NDR_BPS 50e9
#define NVLINK_BPS 450e9
/* One ring moves 2(N - 1)/N of the buffer through each link that it uses. */
#define RING_BYTES (2 * 63.0 / 64 * 16e9)

static double time_of(const json_t *sweep, int point)
{
    return number_at(sweep, "points.%d.result.time_s", point);
}

static bool is_best(const json_t *sweep, int group)
{
    return json_is_true(json_at(sweep, "groups.%d.best", group));
}

static void gradient_sync_is_won_by_hierarchy_and_lost_by_the_tree(void)
{
    json_t *sweep = command_example("gradient-sync", "");
    CHECK_NEAR(time_of(sweep, 0), RING_BYTES / NDR_BPS, 0.05);
    CHECK_NEAR(time_of(sweep, 2), 2 * 7.0 / 8 * (16e9 / NVLINK_BPS + 2e9 / NDR_BPS), 0.15);
    /* At least the tree's 6 steps between servers send the whole buffer through one NIC. */
    CHECK_BETWEEN(time_of(sweep, 1), 6 * 16e9 / NDR_BPS, 1.05 * 12 * 16e9 / NDR_BPS);
    CHECK(is_best(sweep, 2));
    for (int point = 0; point < 3; point++) {
        CHECK_TEXT(text_at(sweep, "points.%d.result.ops.0.binding", point), "bandwidth");
    }
    struct outcome table = shell(NULL, "weft run gradient-sync");
    CHECK_CONTAINS(table.out, "closed form");
    CHECK_CONTAINS(table.out, "bandwidth");
}

static void interconnects_need_hierarchy_unless_all_is_nvlink(void)
{
    json_t *sweep = command_example("interconnects", "");
    CHECK_NEAR(time_of(sweep, 3) / time_of(sweep, 0), 4, 0.1);
    CHECK(is_best(sweep, 2) && is_best(sweep, 5));
    CHECK_BETWEEN(time_of(sweep, 6), RING_BYTES / NVLINK_BPS, 1.3 * RING_BYTES / NVLINK_BPS);
    CHECK_BETWEEN(time_of(sweep, 6) / time_of(sweep, 8), 0, 1.02);
}

static void the_frontier_passes_from_the_tree_to_hierarchy_to_a_ring_per_nic(void)
{
    json_t *sweep = command_example("algorithm-frontier", "");
    CHECK_EQUAL(number_at(sweep, "axes.0.numbers.3"), 0.1e9);
    CHECK_EQUAL(number_at(sweep, "axes.0.numbers.6"), 80e9);
    for (int ring = 3 * 4; ring < 7 * 4; ring += 4) {
        CHECK(time_of(sweep, ring + 2) < MIN(time_of(sweep, ring), time_of(sweep, ring + 1)));
        CHECK(is_best(sweep, ring + 3));
    }
    CHECK_TEXT(text_at(sweep, "crossovers.0.from.schedule"), "tree");
    CHECK_TEXT(text_at(sweep, "crossovers.1.from.schedule"), "hierarchical");
    CHECK_TEXT(text_at(sweep, "crossovers.1.to.schedule"), "ring-per-nic");
    CHECK_BETWEEN(number_at(sweep, "crossovers.1.size_bytes"), 1e6, 0.1e9);
}

static void the_gain_from_hierarchy_vanishes_with_one_gpu_a_node(void)
{
    json_t *sweep = command_example("hierarchy-gain", "");
    for (int row = 0, gpus = 8; gpus >= 1; row++, gpus /= 2) {
        double nodes = 64.0 / gpus;
        double local_s = 2 * (gpus - 1.0) / gpus * 16e9 / NVLINK_BPS;
        double across_s = 2 * (nodes - 1) / nodes * 16e9 / gpus / NDR_BPS;
        CHECK_NEAR(time_of(sweep, 2 * row) / time_of(sweep, 2 * row + 1),
                   RING_BYTES / NDR_BPS / (local_s + across_s), gpus > 1 ? 0.12 : 0.001);
    }
}

static void the_deadline_needs_overlap_and_compression_together(void)
{
    json_t *sweep = command_example("sync-deadline", "");
    static const bool met[] = {false, false, false, false, true, true, true, true, true};
    CHECK_NEAR(time_of(sweep, 0), RING_BYTES / 12.5e9, 0.06);
    for (int group = 0; group < 9; group++) {
        CHECK(json_at(sweep, "groups.%d.deadline_met", group) == json_boolean(met[group]));
    }
}

TEST_MAIN(TEST(gradient_sync_is_won_by_hierarchy_and_lost_by_the_tree),
          TEST(interconnects_need_hierarchy_unless_all_is_nvlink),
          TEST(the_frontier_passes_from_the_tree_to_hierarchy_to_a_ring_per_nic),
          TEST(the_gain_from_hierarchy_vanishes_with_one_gpu_a_node),
          TEST(the_deadline_needs_overlap_and_compression_together))
