/* Constants fitted to logs that weft itself simulated, so that the right answers are known. */
#include <pthread.h>
#include <stdlib.h>

#include "study/calibrate/calibrate.h"
#include "study/calibrate/constants.h"
#include "tests/support/check.h"
#include "tests/support/command.h"
#include "tests/support/scratch.h"

#define CLUSTER                                                                                    \
    "{node: {preset: a100, gpus: 2}, network: ib-hdr, fabric: {topology: rail, nodes: 2}}"
#define SIZES "1KiB, 2KiB, 4KiB, 8KiB, 16KiB, 1GiB, 2GiB, 4GiB"
#define BANNER "# Collective test starting: all_reduce_perf\n"
/* On four ranks, busbw is 1.5 times algbw. */
#define ROWS                                                                                       \
    "1000 250 float sum -1 90.00 0.01 0.02 0\n"                                                    \
    "1000000000 250000000 float sum -1 50000 20.00 30.00 0\n"

/* Writes c.yaml, and OP.log as that cluster would with other settings. */
static void write_sizes(const char *op, const char *sizes, const char *settings)
{
    CHECK_EXIT(shell(CLUSTER,
                     "cat > c.yaml; weft run c.yaml --set 'workload={op: %s, algorithm: nccl}' "
                     "--set 'sweep={workload.0.size: [%s]}' %s --format nccl-tests > %s.log",
                     op, sizes, settings, op),
               0, "");
}

static void write_log(const char *op, const char *settings)
{
    write_sizes(op, SIZES, settings);
}

static json_t *fit(const char *logs)
{
    struct outcome outcome = shell(NULL, "weft calibrate c.yaml %s --json", logs);
    CHECK_EXIT(outcome, 0, "");
    return outcome.json;
}

static const json_t *constant(const json_t *result, const char *key)
{
    size_t i = 0;
    while (json_at(result, "constants.%zu", i) &&
           strcmp(text_at(result, "constants.%zu.key", i), key) != 0) {
        i++;
    }
    return json_at(result, "constants.%zu", i);
}

/* In the unit that it is printed in. */
static double fitted(const json_t *result, const char *key)
{
    CHECK_CONTAINS(text_at(constant(result, key), "status"), "fitted");
    return strtod(text_at(constant(result, key), "after"), NULL);
}

static void known_constants_are_recovered_from_several_logs(void)
{
    const char *truth = "--set network.rate=170Gbps --set node.nccl.ll.network_hop=20us "
                        "--set node.nccl.p2p.network_efficiency=70%";
    write_log("allgather", truth);
    write_log("alltoall", truth);
    json_t *result = fit("allgather.log alltoall.log");
    CHECK_NEAR(fitted(result, "network.rate"), 170, 0.02);
    CHECK_NEAR(fitted(result, "node.nccl.ll.network_hop"), 20, 0.03);
    CHECK_NEAR(fitted(result, "node.nccl.p2p.network_efficiency"), 70, 0.03);
    CHECK_CONTAINS(text_at(constant(result, "network.rate"), "before"), "200Gbps");
    CHECK_EQUAL(number_at(result, "summary.left_out.count"), 16);
    CHECK_BETWEEN(number_at(result, "summary.before.mean_error_share"), 0.15, 1);
    CHECK_BETWEEN(number_at(result, "summary.left_out.mean_error_share"), 0, 0.03);
    CHECK(!json_at(result, "warnings.0"));
}

static void what_a_log_cannot_determine_is_said_and_kept(void)
{
    write_log("allgather", "--set node.launch=30us --set node.nccl.p2p.hop=50us");
    json_t *result = fit("allgather.log");
    const json_t *unseen = constant(result, "node.nccl.p2p.hop");
    CHECK_CONTAINS(text_at(unseen, "status"), "undetermined");
    CHECK_CONTAINS(text_at(unseen, "after"), "3.5us");
    /* At one number of ranks, a start and a hop both add a constant. */
    CHECK_CONTAINS(text_at(constant(result, "node.launch"), "confounded_with"), "ll.network_hop");
    CHECK_CONTAINS(text_at(constant(result, "node.nccl.network_efficiency"), "status"),
                   "confirmed");
}

static void a_log_that_agrees_changes_nothing(void)
{
    write_log("allreduce", "");
    json_t *result = fit("allreduce.log");
    CHECK(!json_at(result, "scenario.node.nccl") && !json_at(result, "warnings.0"));
    CHECK_CONTAINS(text_at(result, "scenario.network.preset"), "ib-hdr");
}

static void a_sick_cluster_is_warned_of(void)
{
    write_log("allgather", "--set 'faults=[{kind: degraded-link, rank: 1, rate: 50Gbps}]'");
    json_t *result = fit("allgather.log");
    CHECK_CONTAINS(text_at(result, "warnings.0"), "network.rate fits at");
    CHECK_CONTAINS(text_at(result, "warnings.0"), "more likely sick");
}

static void a_warning_is_shown_once_and_kept_with_the_scenario(void)
{
    shell(CLUSTER, "cat > c.yaml");
    const char *log = BANNER "1000 250 float sum -1 90.00 0.01 0.02 0\n";
    struct outcome apart = shell(log, "weft calibrate c.yaml -");
    CHECK_EXIT(apart, 0, "warning: with one row");
    CHECK_CONTAINS(apart.out, "# Warning: with one row");
    CHECK_CONTAINS(shell(log, "weft calibrate c.yaml - 2>&1 | grep -c 'with one row'").out, "1\n");
}

static void a_slow_nvlink_is_warned_of(void)
{
    CHECK_EXIT(shell("{node: {preset: a100, gpus: 2}, fabric: {topology: rail, nodes: 1}}",
                     "cat > c.yaml; weft run c.yaml --set node.nvlink.efficiency=40%% --set "
                     "'workload={op: allgather, algorithm: nccl}' --set "
                     "'sweep={workload.0.size: [1GiB, 2GiB]}' --format nccl-tests > t.log"),
               0, "");
    json_t *result = fit("t.log");
    CHECK_NEAR(fitted(result, "node.nvlink.efficiency"), 40, 0.05);
    CHECK_CONTAINS(text_at(result, "warnings.0"), "more likely sick");
}

static void a_cluster_held_to_simple_is_recognised(void)
{
    write_sizes("allgather", "4KiB, 16KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB",
                "--set node.nccl.protocol=simple");
    json_t *result = fit("allgather.log");
    CHECK_CONTAINS(text_at(result, "scenario.node.nccl.protocol"), "simple");
    CHECK_CONTAINS(text_at(result, "warnings.0"), "NCCL_PROTO");
    CHECK_BETWEEN(number_at(result, "summary.after.worst_error_share"), 0, 0.01);
    /* The sizes between the logged ones guide the fit, and are not reported. */
    CHECK_EQUAL(number_at(result, "summary.after.count"), 7);
}

/* At first no row is on the floor that the posts set, so no slope shows it. */
static void a_slow_proxy_is_found_and_carries_to_more_nodes(void)
{
    const char *truth = "--set node.nccl.proxy.post=15us";
    const char *sizes = "1KiB, 16KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB, 64MiB";
    write_sizes("allgather", sizes, label_printf("--set fabric.nodes=4 %s", truth).text);
    json_t *result = fit("allgather.log --set fabric.nodes=4");
    CHECK_NEAR(fitted(result, "node.nccl.proxy.post"), 15, 0.05);
    shell(NULL, "weft calibrate c.yaml allgather.log --set fabric.nodes=4 > fitted.yaml");
    write_sizes("allgather", sizes, label_printf("--set fabric.nodes=16 %s", truth).text);
    result =
        shell(NULL, "weft validate fitted.yaml allgather.log --set fabric.nodes=16 --json").json;
    CHECK_BETWEEN(number_at(result, "summary.small.worst_error_share"), 0, 0.05);
}

/* The rows on either side of a limit take as long at first, yet have slopes of their own. */
static void a_step_at_a_handshakes_limit_is_found(void)
{
    write_sizes("alltoall", "64, 256, 512, 2KiB, 4KiB, 8KiB",
                "--set node.nccl.proxy.inline_copy=12us");
    CHECK_BETWEEN(number_at(fit("alltoall.log"), "summary.after.worst_error_share"), 0, 0.03);
}

static void a_nic_behind_the_cpu_is_recognised(void)
{
    write_sizes("allreduce", "16KiB, 64KiB, 256KiB, 1MiB, 4MiB, 16MiB",
                "--set node.nccl.nic_behind_cpu=true");
    json_t *result = fit("allreduce.log");
    CHECK_CONTAINS(text_at(constant(result, "node.nccl.nic_behind_cpu"), "after"), "true");
    CHECK_CONTAINS(text_at(result, "warnings.0"), "behind the CPU");
    CHECK_BETWEEN(number_at(result, "summary.after.worst_error_share"), 0, 0.01);
}

/* At 128 MiB, which the log skips, NCCL takes an NVLSTree that slow proxies make four times as long
 * as both neighbours. */
static void a_spike_at_a_skipped_size_does_not_outweigh_the_log(void)
{
    const char *cluster =
        "--set 'node={preset: h100, gpus: 4}' --set network=ib-ndr --set fabric.nodes=4";
    write_sizes("allreduce", "256KiB, 1MiB, 4MiB, 16MiB, 64MiB, 256MiB, 1GiB",
                label_printf("%s --set node.nccl.proxy.post=5us", cluster).text);
    CHECK_NEAR(fitted(fit(label_printf("allreduce.log %s", cluster).text), "node.nccl.proxy.post"),
               5, 0.1);
}

static void proxies_do_not_hide_a_sickness(void)
{
    const char *sizes = "4KiB, 64KiB, 1MiB, 16MiB";
    write_sizes("allgather", sizes,
                "--set 'faults=[{kind: degraded-link, rank: 1, rate: 20Gbps}]'");
    CHECK_EXIT(shell(NULL, "weft calibrate c.yaml allgather.log"), 0, "sick");
    write_sizes("allgather", sizes, "--set node.nccl.proxy.post=200us");
    CHECK_EXIT(shell(NULL, "weft calibrate c.yaml allgather.log"), 0, "proxy.post fits at");
}

static void a_spike_does_not_move_the_fit(void)
{
    write_log("allgather", "");
    shell(NULL, "awk '$1 == 4096 {$6 *= 10; $7 /= 10; $8 /= 10} 1' allgather.log > spike.log");
    json_t *result = fit("spike.log");
    CHECK_NEAR(number_at(result, "summary.after.worst_error_share"), 0.9, 0.01);
    CHECK(!json_at(result, "scenario.node.nccl"));
}

/* A key that was renamed would only ever be called undetermined. */
static void every_constant_is_a_key_that_reads_back(void)
{
    for (const struct constant *each = constants; each < constants + CONSTANT_COUNT; each++) {
        double cost = constant_round(each, each->measure == MEASURE_EFFICIENCY ? 2 : 1e-5);
        struct outcome outcome = shell(
            CLUSTER, "weft check - --json --set 'workload={op: compute, time: 1us}' --set %s=%s",
            each->key, constant_text(each, cost).text);
        CHECK_EXIT(outcome, 0, "");
        CHECK_NEAR(constant_read(each, json_at(outcome.json, "scenario")), cost, 1e-9);
    }
}

static void the_printed_scenario_runs_validates_and_grows(void)
{
    write_log("allgather", "--set network.rate=170Gbps");
    CHECK_EXIT(shell(NULL, "weft calibrate c.yaml - < allgather.log > fitted.yaml"), 0, "");
    json_t *result = shell(NULL, "weft validate fitted.yaml allgather.log --json").json;
    CHECK_BETWEEN(number_at(result, "summary.large.worst_error_share"), 0, 0.02);
    /* A ring of 8 takes 7/8 of the size into each node, through two NICs. */
    result = shell(NULL, "weft run fitted.yaml --set fabric.nodes=4 --json").json;
    CHECK_NEAR(number_at(result, "time_s"), 0x1p32 * 7 / 8 / (2 * 170e9 / 8), 0.05);
}

static void a_fabrics_file_is_found_from_another_folder(void)
{
    CHECK_EXIT(shell(BANNER ROWS,
                     "mkdir in; echo '{fabric: {topology: switch, nodes: 4}}' | weft topo - "
                     "--format graphml > in/f.graphml; echo '{name: 007, fabric: {topology: file, "
                     "path: f.graphml}}' > in/c.yaml; weft calibrate in/c.yaml - > out.yaml"),
               0, "");
    CHECK_CONTAINS(text_at(shell(NULL, "weft run out.yaml --json").json, "scenario.name"), "007");
}

/* Such links ignore network.rate, and the GPUs' copy rates must not take the blame for them. */
static void links_whose_file_states_their_rate_are_fitted_by_an_efficiency(void)
{
    write_log("allgather", "--set network.rate=170Gbps");
    shell(NULL, "weft topo c.yaml --format graphml > f.graphml; echo '{node: a100, network: "
                "ib-hdr, fabric: {topology: file, path: f.graphml}}' > c.yaml");
    json_t *result = fit("allgather.log");
    CHECK_NEAR(fitted(result, "node.nccl.network_efficiency"), 100 * 170.0 / 200, 0.02);
    CHECK(!constant(result, "network.rate"));
    CHECK_EQUAL(json_object_size(json_at(result, "scenario.node.nccl")), 1);
}

/* It is simulated in trains, whose error against fluid changes with the rate. */
static void a_large_all_to_all_gives_its_links_rate(void)
{
    CHECK_EXIT(
        shell("{node: {preset: gb300, nvlink: {nodes_per_domain: 8}}, network: {preset: "
              "roce-800g, queue_pairs: 4}, fabric: {topology: rail, nodes: 16}}",
              "cat > c.yaml; weft run c.yaml --set network.rate=200Gbps --set 'workload={op: "
              "alltoall, algorithm: nccl, size: 1GiB}' --format nccl-tests > t.log"),
        0, "");
    CHECK_NEAR(fitted(fit("t.log"), "network.rate"), 200, 0.03);
}

static void bad_input_is_refused(void)
{
    static const char *const cases[][3] = {
        {"", "c.yaml", "SCENARIO LOG"},
        {"", "c.yaml absent.log", "absent.log"},
        {"nothing here\n", "c.yaml -", "stdin"},
        {ROWS, "c.yaml -", "--op"},
        {BANNER ROWS, "- -", "standard input"},
        {BANNER ROWS, "c.yaml - --set network.rat=1Gbps", "network.rat"},
        {BANNER ROWS, "c.yaml - --set fabric.nodes=8", "stdin:2: the log's busbw does not fit"},
        {BANNER ROWS, "c.yaml - --set run.time_limit=1ns", "no row's simulation completes"},
    };
    shell(CLUSTER, "cat > c.yaml");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_EXIT(shell(cases[i][0], "weft calibrate %s", cases[i][1]), 2, cases[i][2]);
    }
}

struct watcher {
    double share_done, stop_share;
};

static bool watch(void *context, double share_done)
{
    struct watcher *watcher = context;
    CHECK_BETWEEN(share_done, watcher->share_done, 1);
    watcher->share_done = share_done;
    return share_done < watcher->stop_share;
}

static void progress_rises_and_can_cancel(void)
{
    static const double stop_shares[] = {0, 0.1, 0.5, 2};
    struct scratch scratch = scratch_open();
    const char *path = scratch_write(&scratch, "t.log", BANNER ROWS);
    struct error error = {0};
    struct document *document = document_from_text(CLUSTER, NULL, &error);
    REQUIRE(document != NULL);
    for (size_t i = 0; i < COUNT_OF(stop_shares); i++) {
        struct watcher watcher = {0, stop_shares[i]};
        struct run_options options = {.progress = watch, .context = &watcher, .workers = 1 + i % 2};
        json_t *result = study_calibrate(document, &path, 1, NULL, &options, &error);
        CHECK_CONTAINS(text_at(result, "status"), stop_shares[i] < 1 ? "interrupted" : "completed");
        CHECK(json_at(result, "scenario.fabric") && !document_get(document, "node.nccl"));
        json_decref(result);
    }
    document_destroy(document);
    scratch_close(&scratch);
}

static json_t *fit_with(const char *path, size_t workers)
{
    struct error error = {0};
    struct document *document = document_from_text(CLUSTER, NULL, &error);
    json_t *result = study_calibrate(document, &path, 1, NULL,
                                     &(struct run_options){.workers = workers}, &error);
    document_destroy(document);
    return result;
}

static void *fit_on_thread(void *path)
{
    return fit_with(path, 1);
}

static void threads_and_workers_find_the_same_fit(void)
{
    struct scratch scratch = scratch_open();
    char *path = strdup(scratch_write(&scratch, "t.log", BANNER ROWS));
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, fit_on_thread, path) == 0);
    void *one = fit_with(path, 3), *other = NULL;
    pthread_join(thread, &other);
    CHECK(one && json_equal(one, other));
    json_decref(one);
    json_decref(other);
    free(path);
    scratch_close(&scratch);
}

TEST_MAIN(TEST(known_constants_are_recovered_from_several_logs),
          TEST(what_a_log_cannot_determine_is_said_and_kept),
          TEST(a_log_that_agrees_changes_nothing), TEST(a_sick_cluster_is_warned_of),
          TEST(a_warning_is_shown_once_and_kept_with_the_scenario),
          TEST(a_slow_nvlink_is_warned_of), TEST(a_cluster_held_to_simple_is_recognised),
          TEST(a_slow_proxy_is_found_and_carries_to_more_nodes),
          TEST(a_step_at_a_handshakes_limit_is_found), TEST(a_nic_behind_the_cpu_is_recognised),
          TEST(a_spike_at_a_skipped_size_does_not_outweigh_the_log),
          TEST(proxies_do_not_hide_a_sickness), TEST(a_spike_does_not_move_the_fit),
          TEST(every_constant_is_a_key_that_reads_back),
          TEST(threads_and_workers_find_the_same_fit),
          TEST(the_printed_scenario_runs_validates_and_grows),
          TEST(a_fabrics_file_is_found_from_another_folder),
          TEST(links_whose_file_states_their_rate_are_fitted_by_an_efficiency),
          TEST(a_large_all_to_all_gives_its_links_rate), TEST(bad_input_is_refused),
          TEST(progress_rises_and_can_cancel))
