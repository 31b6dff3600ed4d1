/* Names from a fabric's file, in results, faults and placements. */
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/support/simulate.h"

#define SWITCH(id, description) "Switch 8 \"" id "\" # \"" description "\"\n"
#define ADAPTER(port, description, to)                                                             \
    "Ca 1 \"H-" port "\" # \"" description "\"\n[1] \"" to "\"[" port "] # 4xNDR\n"
/* clang-format off */
#define DUMP                                                                                       \
    SWITCH("S-a", "MF0;leaf01:MQM9700/U1") "[8] \"S-c\"[1] # 4xNDR\n"                              \
    SWITCH("S-b", "=<b>\\&rack") "[8] \"S-c\"[2] # 4xNDR\n"                                        \
    SWITCH("S-c", "Quantum Mellanox Technologies")                                                 \
    ADAPTER("1", "gpu-a01 mlx5_0", "S-a") ADAPTER("2", "gpu-a01 mlx5_3", "S-a")                    \
    ADAPTER("3", "gpu-a02 mlx5_0", "S-a") ADAPTER("4", "gpu-b17 mlx5_0", "S-b")
/* clang-format on */
#define FABRIC IDEAL_NETWORK "fabric: {topology: file, path: %s%s}\n"
#define SEND "workload: [{op: send, from: gpu-a02, to: GPU-B17, size: 10MB}]\n"

static json_t *run_on_dump(const char *fabric_keys, const char *rest)
{
    struct scratch scratch = scratch_open();
    json_t *result = simulate_with((struct run_options){.flows = true}, FABRIC "%s",
                                   scratch_write(&scratch, "dump", DUMP), fabric_keys, rest);
    scratch_close(&scratch);
    return result;
}

static void a_path_has_the_dumps_names(void)
{
    json_t *result = run_on_dump("", SEND);
    const char *const path[] = {"gpu-a02/mlx5_0", "leaf01", "spine0", "=<b>\\&rack",
                                "gpu-b17/mlx5_0"};
    for (size_t i = 0; i < COUNT_OF(path); i++) {
        CHECK_TEXT(text_at(result, "flows.0.path.%zu", i), path[i]);
    }
    CHECK_EQUAL(number_at(result, "flows.0.src"), 2);
    CHECK_TEXT(text_at(result, "flows.0.dst_host"), "gpu-b17");
    CHECK_TEXT(text_at(result, "scenario.workload.0.to"), "GPU-B17");
}

/* Two GPUs that share an adapter send a host's 20 MB through one link of 50 GB/s. */
static void fewer_nics_leave_a_hosts_last_adapters_unused(void)
{
    json_t *result = run_on_dump("", "node: {gpus: 2, nics: 1, nvlink: {rate: 1TB/s}}\nworkload:\n"
                                     "- {op: send, name: a, from: 0, to: 2, size: 10MB}\n"
                                     "- {op: send, name: b, from: 1, to: 3, size: 10MB}");
    CHECK_EQUAL(number_at(result, "fabric.gpus"), 4);
    CHECK_NEAR(number_at(result, "time_s"), 20e6 / 50e9, 0.05);
    CHECK_TEXT(text_at(result, "flows.1.path.0"), "gpu-a01/mlx5_0");
}

static void a_fault_finds_one_link_by_any_of_its_names(void)
{
    const char *const ways[] = {"rank: 2",
                                "host: gpu-a02",
                                "host: 'gpu-a[01-02]'",
                                "host: gpu-a02/mlx5_0",
                                "link: gpu-a02->LEAF01",
                                "link: nic2->leaf1"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        json_t *result = run_on_dump(
            "",
            label_printf(SEND "faults: [{kind: degraded-link, rate: 40Gbps, %s}]", ways[i]).text);
        CHECK_NEAR(number_at(result, "time_s"), 10e6 / 5e9, 0.03);
        CHECK_CONTAINS(text_at(result, "ops.0.busiest_link.text"), "gpu-a02/mlx5_0 to leaf01");
    }
}

static void a_host_stands_for_all_its_gpus(void)
{
    json_t *result = run_on_dump("", "workload: [{op: compute, time: 1ms, ranks: [1]}]\n"
                                     "faults: [{kind: straggler, host: gpu-a01, slowdown: 3}]");
    CHECK_NEAR(number_at(result, "time_s"), 3e-3, 1e-9);
}

static void placements_take_lists_of_hosts(void)
{
    json_t *result = run_on_dump(
        "", "jobs: [{name: j, ranks: [gpu-b17, 'gpu-a[01]']}]\n"
            "workload: [{op: send, job: j, from: gpu-b17, to: gpu-a01/mlx5_3, size: 1MB}]");
    CHECK_TEXT(text_at(result, "jobs.0.ranks"), "3,0-1");
    CHECK(number_at(result, "flows.0.src") == 3 && number_at(result, "flows.0.dst") == 1);
    result = run_on_dump(", rank_gpus: 'gpu-b17,gpu-a02'", SEND);
    CHECK(number_at(result, "flows.0.src") == 1 && number_at(result, "flows.0.dst") == 0);
}

static void a_host_needs_its_domain_only_beside_a_namesake(void)
{
    struct scratch scratch = scratch_open();
    /* clang-format off */
    const char *dump = scratch_write(&scratch, "dump", SWITCH("S-a", "leaf01")
        ADAPTER("1", "a.east.org mlx5_0", "S-a") ADAPTER("2", "a.west.org mlx5_0", "S-a")
        ADAPTER("3", "b.east.org mlx5_0", "S-a") ADAPTER("4", "b.east.org mlx5_1", "S-a"));
    /* clang-format on */
    json_t *result = simulate(
        FABRIC
        "jobs: [{name: j, ranks: 'B,a.west.org'}, {name: k, ranks: b/mlx5_1}]\n"
        "workload: [{op: compute, time: 1s, job: j}, {op: compute, name: c, time: 1s, job: k}]",
        dump, "");
    CHECK_TEXT(text_at(result, "jobs.0.ranks"), "2-3,1");
    CHECK_TEXT(text_at(result, "jobs.1.ranks"), "3-3");
    CHECK_CONTAINS(refusal(FABRIC "workload: [{op: compute, time: 1s, ranks: a}]", dump, ""),
                   "add the domain");
    scratch_close(&scratch);
}

static void a_wrong_name_gets_its_remedy(void)
{
    const char *const cases[][2] = {
        {SEND "faults: [{kind: slow-nic, host: gpu-b71, rate: 0}]",
         "faults.0.host: the fabric has no host \"gpu-b71\"; did you mean gpu-b17?"},
        {SEND "faults: [{kind: slow-nic, host: gpu-a01 mlx5_3, rate: 0}]", "as in gpu-a01/mlx5_3"},
        {SEND "faults: [{kind: slow-nic, host: 'gpu-a01:mlx5_3', rate: 0}]",
         "did you mean gpu-a01/mlx5_3?"},
        {SEND "faults: [{kind: slow-nic, host: gpu-b17, rank: 1, rate: 0}]", "a rank or a host"},
        {SEND "faults: [{kind: switch-down, switch: leaf00}]", "did you mean leaf01?"},
        {"workload: [{op: allreduce, size: 1MB, ranks: 'gpu-a[01-03]'}]", "no host \"gpu-a03\""},
        {"workload: [{op: allreduce, size: 1MB, ranks: 'gpu-a[02-01]'}]", "rising ranges"},
        {"workload: [{op: allreduce, size: 1MB, ranks: 'n[0-99999][0-99999]'}]", "room for"},
        {"workload: [{op: allreduce, size: 1MB, ranks: gpu-a02 gpu-a02}]", "given twice"},
        {"jobs: [{name: j, ranks: gpu-a01}]\nworkload: [{op: compute, time: 1s, job: j, ranks: "
         "gpu-a02}]",
         "host gpu-a02 has none of this job's ranks"},
    };
    struct scratch scratch = scratch_open();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_CONTAINS(refusal(FABRIC "%s", scratch_write(&scratch, "dump", DUMP), "", cases[i][0]),
                       cases[i][1]);
    }
    CHECK_CONTAINS(refusal("fabric: {nodes: 2}\n" SEND), "is not a set of ranks");
    scratch_close(&scratch);
}

static void names_stay_text_and_survive_an_export(void)
{
    CHECK_EXIT(shell(DUMP, "cat > dump"), 0, "");
    const char *scenario = "fabric: {topology: file, path: dump}\n" SEND;
    CHECK_EXIT(shell(scenario, "weft run - --flows --out out"), 0, "");
    CHECK_CONTAINS(shell(NULL, "cat out/fabric.svg").out, "=&lt;b&gt;\\&amp;rack");
    CHECK_CONTAINS(shell(NULL, "cat out/links.csv").out, "'=<b>\\&rack");
    CHECK_TEXT(shell(NULL, "grep -l '<b>.&rack' out/*.svg out/*.html").out, "");
    CHECK_CONTAINS(shell(scenario, "weft topo - --format dot").out, "=&#60;b&#62;\\\\&#38;rack");
    CHECK_CONTAINS(shell(scenario, "weft topo -").out, "gpu-a01, gpu-a02, gpu-b17");
    CHECK_EXIT(shell(scenario, "weft topo - --format graphml > graph"), 0, "");
    json_t *again = command_run("fabric: {topology: file, path: graph}\n" SEND
                                "faults: [{kind: degraded-link, link: nic2->leaf1, rate: 8Gbps}]",
                                "");
    CHECK_CONTAINS(text_at(again, "ops.0.busiest_link.text"), "gpu-a02/mlx5_0 to leaf01");
}

TEST_MAIN(TEST(a_path_has_the_dumps_names), TEST(a_host_needs_its_domain_only_beside_a_namesake),
          TEST(a_fault_finds_one_link_by_any_of_its_names),
          TEST(fewer_nics_leave_a_hosts_last_adapters_unused), TEST(a_host_stands_for_all_its_gpus),
          TEST(placements_take_lists_of_hosts), TEST(a_wrong_name_gets_its_remedy),
          TEST(names_stay_text_and_survive_an_export))
