/* The resolved.yaml of a sweep runs again to the same result, from any folder. */
#include "tests/cli/scenarios.h"
#include "tests/support/check.h"
#include "tests/support/command.h"

#define REPLAY                                                                                     \
    "fabric: {topology: switch, nodes: 2}\n"                                                       \
    "workload: [{name: t, op: file, path: traces/a.goal}]\n"

/* The scenario is in a folder of its own, so that paths from --set start somewhere else. */
static void check_runs_again(const char *scenario, const char *flags)
{
    shell("num_ranks 2\nrank 0 {\na: send 1000b to 1 tag 0\n}\n"
          "rank 1 {\na: recv 1000b from 0 tag 0\n}\n",
          "mkdir -p study/traces && cd study/traces && tee a.goal | sed s/1000/9000/ > b.goal");
    struct outcome first =
        shell(scenario, "cat > study/s.yaml && weft run study/s.yaml --out out --json %s", flags);
    struct outcome again = shell(NULL, "cd out && weft run resolved.yaml --json");
    CHECK_EXIT(first, 0, "");
    CHECK_EXIT(again, 0, "");
    CHECK(json_equal(first.json, again.json));
}

static void a_path_beside_the_sweep(void)
{
    check_runs_again(REPLAY "sweep: {network.latency: [1us, 2us]}\n", "");
    check_runs_again(REPLAY "run: {seeds: 2}\n", "");
}

static void paths_that_are_swept(void)
{
    check_runs_again(REPLAY "sweep: {workload.t.path: [traces/a.goal, ./traces/b.goal]}\n", "");
    check_runs_again(REPLAY "sweep: {workload.0.path: {a: traces/a.goal, b: traces/b.goal}}\n", "");
}

static void paths_within_variants(void)
{
    check_runs_again(REPLAY "sweep:\n  workload:\n    lone: {op: file, path: traces/a.goal}\n"
                            "    listed: [{op: file, path: traces/b.goal}]\n",
                     "");
    check_runs_again(REPLAY "sweep:\n  case:\n    a: {workload.t.path: traces/b.goal}\n"
                            "    b: {workload.t: {name: t, op: file, path: traces/a.goal}}\n",
                     "");
}

static void a_fabric_from_a_file_beside_one_whose_groups_are_a_count(void)
{
    shell(SMALL, "mkdir -p study && weft topo - --format graphml > study/f.graphml");
    check_runs_again(
        SMALL
        "sweep:\n  fabric:\n    drawn: {topology: file, path: f.graphml}\n"
        "    fly: {topology: dragonfly, groups: 2, switches_per_group: 2, nodes_per_switch: 1}\n",
        "");
}

static void paths_from_the_command_line(void)
{
    check_runs_again(REPLAY "sweep: {network.latency: [1us, 2us]}\n",
                     "--set workload.t.path=study/traces/b.goal");
    check_runs_again(REPLAY,
                     "--set 'sweep.workload.t.path=[study/traces/a.goal, study/traces/b.goal]'");
}

static void a_condition_that_is_pinned(void)
{
    check_runs_again(SMALL "sweep: {workload.a.size: [1KB, 2KB], network.latency: [1us, 2us]}\n"
                           "goal: {minimize: time_s, for_each: workload.a.size}\n",
                     "--set workload.a.size=3KB");
}

static void the_page_gives_the_flags_that_a_failed_point_needs(void)
{
    struct outcome outcome =
        shell(SMALL "sweep: {workload.a.ranks: [0-99, 0-1]}\n",
              "weft run - --keep-going --explain --out failed >/dev/null; cat failed/report.html");
    CHECK_CONTAINS(outcome.out, "weft run resolved.yaml --explain --keep-going<");
}

TEST_MAIN(TEST(a_path_beside_the_sweep), TEST(paths_that_are_swept), TEST(paths_within_variants),
          TEST(a_fabric_from_a_file_beside_one_whose_groups_are_a_count),
          TEST(paths_from_the_command_line), TEST(a_condition_that_is_pinned),
          TEST(the_page_gives_the_flags_that_a_failed_point_needs))
