/* The costs of NCCL's proxies, each against its formula. */
#include "tests/support/check.h"
#include "tests/support/simulate.h"

#define KIB (1LL << 10)
#define MIB (1LL << 20)
#define DETAIL "ops.0.algorithm_detail"
#define TREE "op: allreduce, nccl_algorithm: tree"
/* On 8 nodes a sum climbs 3 levels, and comes down again. */
#define TREE_HOPS 6

/* Nodes of 4 A100s with 2 NICs, which NCCL gives 4 channels. */
static json_t *run(const char *nccl, int nodes, const char *op, long long size_bytes)
{
    return simulate("node: {preset: a100, gpus: 4, nics: 2, nccl: {%s}}\nnetwork: slingshot-200g\n"
                    "fabric: {topology: rail, nodes: %d}\n"
                    "workload: [{%s, size: %lld, algorithm: nccl}]",
                    nccl, nodes, op, size_bytes);
}

static double time_us(const char *nccl, int nodes, const char *op, long long size_bytes)
{
    return 1e6 * number_at(run(nccl, nodes, op, size_bytes), "time_s");
}

static double added_us(const char *nccl, const char *op, long long size_bytes)
{
    return time_us(nccl, 8, op, size_bytes) - time_us("", 8, op, size_bytes);
}

/* LL earns a channel with each 4 KiB a rank. A step holds two ends for each, on two proxies. */
static void a_rings_step_takes_the_posts_of_its_channels(void)
{
    for (int channels = 1; channels <= 4; channels *= 2) {
        json_t *result = run("proxy: {post: 100us}", 8, "op: allgather", 4 * KIB * 32 * channels);
        CHECK_NEAR(number_at(result, "time_s"), 31 * channels * 100e-6, 0.04);
    }
}

static void skipped_steps_are_posted_too(void)
{
    CHECK_NEAR(time_us("proxy: {post: 100us}", 256, "op: allgather", 16 * MIB), 1023 * 400, 0.02);
}

static void posts_hide_behind_a_large_transfer(void)
{
    CHECK_NEAR(time_us("proxy: {post: 7us}", 8, "op: allgather", 1024 * MIB),
               time_us("", 8, "op: allgather", 1024 * MIB), 0.01);
}

static void one_node_has_no_proxy(void)
{
    const char *all = "network_efficiency: 50%, nic_behind_cpu: true, proxy: {post: 1ms, "
                      "poll: 1ms, fetch: 1ms, rendezvous: 1ms, inline_copy: 1ms, scan_rate: 1MB/s}";
    for (long long bytes = 64; bytes <= 16 * MIB; bytes *= 64) {
        CHECK_NEAR(time_us(all, 1, "op: allreduce", bytes), time_us("", 1, "op: allreduce", bytes),
                   1e-9);
        CHECK_NEAR(time_us(all, 1, "op: alltoall", bytes), time_us("", 1, "op: alltoall", bytes),
                   1e-9);
    }
}

/* LL's flags double a message. */
static void a_handshake_adds_to_each_hop_above_its_limit(void)
{
    const char *nccl = "proxy: {fetch: 10us, rendezvous: 100us}";
    CHECK_BETWEEN(added_us(nccl, TREE, 96), -1e-6, 1e-6);
    CHECK_NEAR(added_us(nccl, TREE, 100), TREE_HOPS * 10, 0.01);
    CHECK_NEAR(added_us(nccl, TREE, 2048), TREE_HOPS * 10, 0.01);
    CHECK_NEAR(added_us(nccl, TREE, 2052), TREE_HOPS * 110, 0.01);
    CHECK_BETWEEN(added_us("proxy: {rendezvous: 100us, eager_limit: 16KiB}", TREE, 4096), -1e-6,
                  1e-6);
}

static void only_the_flags_of_ll_are_scanned(void)
{
    const char *nccl = "proxy: {scan_rate: 0.1GB/s}";
    CHECK_NEAR(added_us(nccl, TREE ", protocol: ll", 4000), TREE_HOPS * 40, 0.01);
    CHECK_BETWEEN(added_us(nccl, TREE ", protocol: simple", 4000), -1e-6, 1e-6);
}

/* Simple's chunks are 512 KiB, and a FIFO holds 8. */
static void a_trees_hop_polls_the_other_messages_under_way(void)
{
    const char *nccl = "proxy: {poll: 100us}", *op = TREE ", protocol: simple";
    CHECK_BETWEEN(added_us(nccl, op, 4 * KIB), -1e-6, 1e-6);
    CHECK_NEAR(added_us(nccl, op, 2 * MIB), TREE_HOPS * 100 * (4 - 1) / 2.0, 0.03);
    CHECK_NEAR(added_us(nccl, op, 32 * MIB), TREE_HOPS * 100 * (4 * 8 - 1) / 2.0, 0.03);
}

/* A rank has 28 peers in other nodes. */
static void an_inline_send_is_copied_for_each_further_peer(void)
{
    const char *nccl = "proxy: {inline_copy: 12us}";
    CHECK_NEAR(added_us(nccl, "op: alltoall", 32LL * 192), 27 * 12, 0.01);
    CHECK_BETWEEN(added_us(nccl, "op: alltoall", 32LL * 256), -1e-6, 1e-6);
}

static void an_efficiency_slows_the_nics_and_not_the_tuner(void)
{
    json_t *full = run("", 8, "op: allgather", 1024 * MIB);
    json_t *half = run("network_efficiency: 50%", 8, "op: allgather", 1024 * MIB);
    CHECK_NEAR(number_at(half, "time_s"), 2 * number_at(full, "time_s"), 0.02);
    CHECK_CONTAINS(text_at(half, DETAIL), text_at(full, DETAIL));
}

static void a_cost_does_not_change_a_seeds_luck(void)
{
    const char *scenario = "node: {preset: h100, gpus: 2, nccl: {network_efficiency: %s}}\n"
                           "network: {preset: ib-ndr, routing: ecmp}\nrun: {seed: %d}\n"
                           "fabric: {topology: leaf-spine, nodes: 2, nodes_per_leaf: 1}\n"
                           "workload: [{op: allgather, size: 64MiB, algorithm: nccl}]";
    for (int seed = 1; seed <= 8; seed++) {
        CHECK_NEAR(number_at(simulate(scenario, "99.9%", seed), "time_s"),
                   number_at(simulate(scenario, "100%", seed), "time_s"), 0.02);
    }
}

static void a_nic_behind_the_cpu_loses_ll128_unless_it_is_forced(void)
{
    const char *nccl = "nic_behind_cpu: true";
    CHECK_CONTAINS(text_at(run("", 8, "op: allreduce", MIB), DETAIL), "LL128");
    CHECK(!strstr(text_at(run(nccl, 8, "op: allreduce", MIB), DETAIL), "LL128"));
    CHECK_CONTAINS(text_at(run(nccl, 8, "op: allreduce, protocol: ll128", MIB), DETAIL), "LL128");
}

/* Each 2 MiB is a chunk a channel, and those follow each other by 1,048.6 us at that rate. */
static void a_trees_rate_spaces_its_chunks_and_spares_the_first(void)
{
    const char *op = TREE ", protocol: simple", *slow = "fork_channel_rate: 0.5GB/s";
    double first_us = time_us("fork_channel_rate: 1TB/s", 8, op, 2 * MIB);
    CHECK_NEAR(time_us(slow, 8, op, 2 * MIB), first_us, 0.001);
    CHECK_NEAR(time_us(slow, 8, op, 128 * MIB), first_us + 63 * 1048.6, 0.01);
}

/* Argonne's Polaris; bench/nccl/other_hardware.csv has the source. The post is its time for a step
 * on 32 GPUs and 4 channels, 903 us / 31 / 4. */
static void one_post_predicts_rings_on_32_times_the_gpus(void)
{
    const char *nccl = "nic_behind_cpu: true, proxy: {post: 7.3us}";
    CHECK_NEAR(time_us(nccl, 256, "op: allgather", 64 * KIB), 8033.9, 0.1);
    CHECK_NEAR(time_us(nccl, 256, "op: allgather", 8 * MIB), 14846, 0.1);
    CHECK_NEAR(time_us(nccl, 256, "op: allgather", 128 * MIB), 29460, 0.1);
}

TEST_MAIN(TEST(a_rings_step_takes_the_posts_of_its_channels), TEST(skipped_steps_are_posted_too),
          TEST(posts_hide_behind_a_large_transfer), TEST(one_node_has_no_proxy),
          TEST(a_handshake_adds_to_each_hop_above_its_limit),
          TEST(only_the_flags_of_ll_are_scanned),
          TEST(a_trees_hop_polls_the_other_messages_under_way),
          TEST(an_inline_send_is_copied_for_each_further_peer),
          TEST(an_efficiency_slows_the_nics_and_not_the_tuner),
          TEST(a_cost_does_not_change_a_seeds_luck),
          TEST(a_nic_behind_the_cpu_loses_ll128_unless_it_is_forced),
          TEST(a_trees_rate_spaces_its_chunks_and_spares_the_first),
          TEST(one_post_predicts_rings_on_32_times_the_gpus))
