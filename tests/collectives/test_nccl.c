/* `algorithm: nccl`: the tuner's choices, and times that come from the fabric. */
#include <string.h>

#include "tests/collectives/group.h"
#include "tests/support/check.h"
#include "tests/support/simulate.h"

#define MIB (INT64_C(1) << 20)

static void check_choice(struct cluster cluster, enum collective collective, const char *algorithm,
                         int64_t size_bytes, const char *expected)
{
    struct group group;
    group_init(&group, cluster);
    group.layout.has_sharp = group.layout.has_sharp && strstr(algorithm, "collnet");
    const struct schedule_facts *facts = group_plan(&group, collective, algorithm, size_bytes);
    REQUIRE(facts);
    CHECK_CONTAINS(facts->detail, expected);
    CHECK_CONTAINS(facts->detail, "NCCL 2.30");
    group_free(&group);
}

static const struct cluster one_h100 = {8, 8, 8, .can_reduce = true};
static const struct cluster two_h100s = {16, 8, 8, .can_reduce = true};

/* As a user saw it: NVIDIA/nccl-tests, issue 309. */
static void eight_h100s_take_ring_ll_to_1_mib_and_nvls_from_2(void)
{
    for (int64_t size_bytes = 512; size_bytes <= 16384 * MIB; size_bytes *= 2) {
        check_choice(one_h100, COLLECTIVE_ALLREDUCE, "nccl", size_bytes,
                     size_bytes <= MIB ? "Ring, LL," : "NVLS, Simple");
    }
}

static void channel_counts_are_those_of_published_logs(void)
{
    check_choice(one_h100, COLLECTIVE_ALLGATHER, "nccl", 1024 * MIB, "Ring, Simple, 24 channels");
    check_choice(two_h100s, COLLECTIVE_ALLGATHER, "nccl", 1024 * MIB, "Ring, Simple, 16 channels");
    check_choice(two_h100s, COLLECTIVE_ALLGATHER, "nccl", 1024, "1 channel;");
}

static void between_nodes_small_sizes_take_a_tree(void)
{
    check_choice(two_h100s, COLLECTIVE_ALLREDUCE, "nccl", 1024, "Tree, LL,");
    check_choice(two_h100s, COLLECTIVE_ALLREDUCE, "nccl", 1024 * MIB, "NVLSTree");
    check_choice((struct cluster){64, 1, 1, .can_reduce = false}, COLLECTIVE_ALLGATHER, "nccl",
                 65536, "PAT");
}

static void the_user_can_force_each_part_of_the_choice(void)
{
    check_choice(one_h100, COLLECTIVE_ALLREDUCE, "nccl nccl_algorithm=ring", 1024 * MIB,
                 "Ring, Simple");
    check_choice(one_h100, COLLECTIVE_ALLREDUCE, "nccl protocol=ll128 channels=5", 1024,
                 "LL128, 5 channels");
    check_choice(two_h100s, COLLECTIVE_ALLREDUCE, "nccl nccl_algorithm=collnet-chain", MIB,
                 "CollNetChain");
}

static double allgather_s(const char *fabric, const char *op_keys, const char *rest)
{
    json_t *result = simulate("{node: h100, network: ib-ndr, fabric: {nodes: 4, %s}, workload: "
                              "[{op: allgather, size: 256MiB, algorithm: nccl, %s}], %s}",
                              fabric, op_keys, rest);
    return number_at(result, "time_s");
}

#define COARSE "run: {chunk: 1MiB}"

static void oversubscription_and_a_slow_nic_show(void)
{
    double sent_bytes = 31.0 / 32 * 256 * (double)MIB;
    CHECK_BETWEEN(allgather_s("topology: rail", "", COARSE), sent_bytes / 400e9,
                  1.5 * sent_bytes / 400e9);
    CHECK_BETWEEN(
        allgather_s("topology: leaf-spine, nodes_per_leaf: 1, oversubscription: 4", "", COARSE),
        sent_bytes / 100e9, 1.3 * sent_bytes / 100e9);
    CHECK_BETWEEN(allgather_s("topology: rail", "",
                              COARSE ", faults: [{kind: slow-nic, rank: 9, rate: 5GB/s}]"),
                  sent_bytes / 8 / 5e9, 1.2 * sent_bytes / 8 / 5e9);
}

static void ll_spends_half_the_wire_on_flags(void)
{
    json_t *result = simulate(
        IDEAL_NETWORK "fabric: {topology: switch, nodes: 4}\n" COARSE "\n"
                      "workload: [{op: allgather, size: 64MB, algorithm: nccl, protocol: ll}]");
    CHECK_NEAR(number_at(result, "time_s"), 2 * 48e6 * WIRE_FACTOR / LINE_BPS, 0.08);
    CHECK_EQUAL(number_at(result, "ops.0.sent_bytes"), 4 * 48e6);
}

static void the_time_hardly_depends_on_the_chunk(void)
{
    CHECK_NEAR(allgather_s("topology: rail", "", COARSE),
               allgather_s("topology: rail", "", "run: {chunk: 32KiB}"), 0.05);
}

TEST_MAIN(TEST(eight_h100s_take_ring_ll_to_1_mib_and_nvls_from_2),
          TEST(channel_counts_are_those_of_published_logs),
          TEST(between_nodes_small_sizes_take_a_tree),
          TEST(the_user_can_force_each_part_of_the_choice),
          TEST(oversubscription_and_a_slow_nic_show), TEST(ll_spends_half_the_wire_on_flags),
          TEST(the_time_hardly_depends_on_the_chunk))
