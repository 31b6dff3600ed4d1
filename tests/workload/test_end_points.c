/* NCCL's sends and receives reach a share of the rate at their ends, and add no bytes. */
#include "tests/support/check.h"
#include "tests/support/simulate.h"

static json_t *run_op(int nics, const char *fabric, const char *op)
{
    return json_at(simulate("node: {gpus: 4, nics: %d, nvlink: {rate: 450GB/s, efficiency: 80%%},\n"
                            "       nccl: {p2p: {efficiency: 50%%, network_efficiency: 80%%}}}\n"
                            "network: {rate: 400Gbps, latency: 1us, routing: spray}\n"
                            "run: {chunk: 256KiB}\nfabric: {%s}\n"
                            "workload: [{size: 400MB, algorithm: nccl, %s}]",
                            nics, fabric, op),
                   "ops.0");
}

static void the_ends_set_the_time_and_the_bytes_are_real(void)
{
    json_t *inside = run_op(4, "nodes: 1", "op: sendrecv");
    CHECK_EQUAL(number_at(inside, "nvlink_bytes"), 4 * 400e6);
    CHECK_NEAR(number_at(inside, "cut_bound_s"), 400e6 / 360e9, 1e-3);
    CHECK_NEAR(number_at(inside, "time_s"), 400e6 / 360e9 / 0.5, 0.01);
    for (int nics = 1; nics <= 4; nics *= 2) {
        json_t *across = run_op(nics, "topology: rail, nodes: 2", "op: alltoall");
        double nic_s = 4 * 200e6 / nics * WIRE_FACTOR / LINE_BPS;
        CHECK_EQUAL(number_at(across, "nic_bytes"), 8 * 200e6);
        CHECK_NEAR(number_at(across, "cut_bound_s"), nic_s, 1e-3);
        CHECK_NEAR(number_at(across, "time_s"), nic_s / 0.8, 0.01);
    }
}

static void a_lone_sender_has_its_shared_nic_to_itself(void)
{
    json_t *op = run_op(1, "nodes: 2", "op: sendrecv");
    CHECK_NEAR(number_at(op, "time_s"), 400e6 * WIRE_FACTOR / LINE_BPS / 0.8, 0.01);
}

static void the_heaviest_sender_or_receiver_sets_the_time(void)
{
    double expected_s = 400e6 * WIRE_FACTOR / LINE_BPS / 0.8;
    json_t *out = run_op(4, "nodes: 3",
                         "op: alltoall, ranks: '0,4,8', matrix: [[0, 1, 1], [0, 0, 0], [0, 0, 0]]");
    json_t *in = run_op(4, "nodes: 3",
                        "op: alltoall, ranks: '0,4,8', matrix: [[0, 0, 0], [1, 0, 0], [1, 0, 0]]");
    CHECK_NEAR(number_at(out, "time_s"), expected_s, 0.01);
    CHECK_NEAR(number_at(in, "time_s"), 2 * expected_s, 0.01);
}

static void a_run_that_the_spines_bind_is_no_slower(void)
{
    json_t *op = run_op(4, "topology: leaf-spine, nodes: 2, nodes_per_leaf: 1, oversubscription: 4",
                        "op: alltoall");
    CHECK_NEAR(number_at(op, "time_s"), 4 * 200e6 * WIRE_FACTOR / LINE_BPS, 0.01);
}

static void the_flags_of_ll_do_cross_the_wire(void)
{
    json_t *op = run_op(4, "nodes: 2", "op: sendrecv, protocol: ll");
    CHECK_EQUAL(number_at(op, "nic_bytes"), 2 * 2 * 400e6);
}

TEST_MAIN(TEST(the_ends_set_the_time_and_the_bytes_are_real),
          TEST(a_lone_sender_has_its_shared_nic_to_itself),
          TEST(the_heaviest_sender_or_receiver_sets_the_time),
          TEST(a_run_that_the_spines_bind_is_no_slower), TEST(the_flags_of_ll_do_cross_the_wire))
