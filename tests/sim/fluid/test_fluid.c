/* The fluid model, against formulas and against single packets. */
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/simulate.h"

#define SWITCH(nodes) "fabric: {topology: switch, nodes: " #nodes "}\n"
#define NETWORK(keys) "network: {rate: 400Gbps, latency: 1us, " keys "}\n"
#define THIN_SPINES                                                                                \
    "fabric: {topology: leaf-spine, nodes: 8, nodes_per_leaf: 4, oversubscription: 2}\n"
#define INCAST SWITCH(9) "workload: [{op: send, from: 1-8, to: 0, size: 500MB}]\n"
/* Loose enough that a small run is not made exact. */
#define LOOSE "run: {tolerance: 25%%}\n"

static bool is_fluid(const json_t *result)
{
    return CHECK_TEXT(text_at(result, "chunk.method"), "fluid");
}

static void a_lone_flow_takes_its_packets_time_in_a_few_steps(void)
{
    json_t *result =
        simulate(IDEAL_NETWORK "fabric: {topology: fat-tree, radix: 4}\n"
                               "workload: [{op: send, from: 0, to: 15, size: 4096MB}]");
    REQUIRE(is_fluid(result));
    CHECK_NEAR(number_at(result, "time_s"), (1e6 + 5) * 4160 / LINE_BPS + 6e-6, 1e-9);
    CHECK_BETWEEN(number_at(result, "network.chunk_hops"), 1, 10);
}

/* Each of eight senders gets an eighth of the receiver's link, and is paused for the rest. */
static void an_incast_drains_at_line_rate_and_shows_its_pauses(void)
{
    json_t *result = simulate(NETWORK("buffer: 16MB") INCAST LOOSE);
    REQUIRE(is_fluid(result));
    double time_s = 4e9 * WIRE_FACTOR / LINE_BPS;
    CHECK_NEAR(number_at(result, "time_s"), time_s, 0.002);
    CHECK_TEXT(text_at(result, "storm.root_port"), "switch0->nic0");
    CHECK_NEAR(number_at(result, "storm.ports.1.paused_s"), time_s * 7 / 8, 0.03);
    /* With 1/8 of what is free allowed to each, eight senders fill half of what headroom leaves. */
    CHECK_BETWEEN(number_at(result, "network.peak_queue_bytes"), 7e6, 10e6);
}

static void a_small_message_waits_for_its_paused_port(void)
{
    const char *format =
        IDEAL_NETWORK SWITCH(8) "run: {%s}\nworkload: [{op: send, from: 1-4, to: 0, size: 600MB},"
                                " {op: send, from: 1, to: 6, size: 4KB, start: 5ms, repeat: 2000}]";
    json_t *result = simulate(format, "tolerance: 25%");
    REQUIRE(is_fluid(result));
    CHECK_NEAR(number_at(result, "ops.1.time_s"),
               number_at(simulate(format, "chunk: packet"), "ops.1.time_s"), 0.2);
}

static void a_slow_nic_holds_its_flow_for_as_long_as_it_lasts(void)
{
    json_t *result =
        simulate(IDEAL_NETWORK SWITCH(2) LOOSE
                 "workload: [{op: send, from: 0, to: 1, size: 4GB}]\n"
                 "faults: [{kind: slow-nic, rank: 1, rate: 40Gbps, at: 10ms, until: 60ms}]");
    REQUIRE(is_fluid(result));
    CHECK_NEAR(number_at(result, "time_s"), 4e9 * WIRE_FACTOR / LINE_BPS + 0.9 * 50e-3, 0.005);
    CHECK_BETWEEN(number_at(result, "ops.0.link_bound_s"), 0.08,
                  1.005 * number_at(result, "time_s"));
}

/* Four hosts send 4/7 of their buffers over two uplinks. */
static void sprayed_flows_share_the_uplinks_evenly(void)
{
    json_t *result = simulate(NETWORK("routing: spray") THIN_SPINES LOOSE
                              "workload: [{op: alltoall, algorithm: direct, size: 800MB}]");
    REQUIRE(is_fluid(result));
    double time_s = 4 * 400e6 * WIRE_FACTOR / (2 * LINE_BPS);
    CHECK_NEAR(number_at(result, "time_s"), time_s, 0.01);
    CHECK_NEAR(number_at(result, "ops.0.link_bound_s"), time_s, 0.001);
}

static void a_hundred_times_the_bytes_take_few_more_steps(void)
{
    const char *format = NETWORK("congestion_control: hpcc")
        SWITCH(5) "workload: [{op: send, from: 1-4, to: 0, size: %s}]\nrun: {tolerance: 10%%}";
    json_t *small = simulate(format, "2GB"), *large = simulate(format, "200GB");
    CHECK_NEAR(number_at(large, "time_s"), 100 * number_at(small, "time_s"), 0.01);
    CHECK(number_at(large, "network.chunk_hops") < 4 * number_at(small, "network.chunk_hops"));
}

/* NVLink hands all 512 messages between the racks to their relays early, and the NICs drain them.
 */
static void a_long_drain_does_not_keep_the_shortest_tick(void)
{
    const char *format = "node: {preset: gb200, nvlink: {nodes_per_domain: 4}}\nnetwork: ib-ndr\n"
                         "fabric: {topology: rail, nodes: 8}\nrun: {%s}\n"
                         "workload: [{op: alltoall, algorithm: pxn, size: 256MB}]";
    json_t *fluid = simulate(format, "tolerance: 5%");
    double time_s = number_at(fluid, "time_s"), shortest_s = number_at(fluid, "chunk.tick_s") / 8;
    CHECK_NEAR(time_s, number_at(simulate(format, "chunk: packet"), "time_s"), 0.005);
    CHECK(is_fluid(fluid) &&
          number_at(fluid, "network.chunk_hops") < 512 * time_s / shortest_s / 2);
}

static void what_only_packets_can_follow_goes_in_chunks(void)
{
    const char *cases[][2] = {
        {NETWORK("flow_control: none, buffer: 2MB, retransmission: selective"), ""},
        {NETWORK("buffer: 1MB"), ""},
        {"network: {latency: 2ms}\n", ""},
        {IDEAL_NETWORK, "faults: [{kind: slow-nic, rank: 0, rate: 1Mbps}]\n"},
        {IDEAL_NETWORK, "faults: [{kind: link-down, rank: 1, at: 1ms, until: 2ms}]\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result =
            simulate("%s%s" SWITCH(9) LOOSE "workload: [{op: send, from: 1-8, to: 0, size: 60MB}]",
                     cases[i][0], cases[i][1]);
        CHECK(strcmp(text_at(result, "chunk.method"), "fluid") != 0);
    }
}

/* In 20 ms a link carries 1 GB, of which 984.6 MB is payload. */
static void a_time_limit_tells_what_is_left_to_send(void)
{
    const char *controls[] = {"none", "dcqcn"};
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        json_t *result =
            simulate(NETWORK("congestion_control: %s")
                         SWITCH(2) "workload: [{op: send, from: 0, to: 1, size: 1.5GB}]\n"
                                   "run: {tolerance: 25%%, time_limit: 20ms}",
                     controls[i]);
        REQUIRE(is_fluid(result));
        CHECK(strstr(text_at(result, "ops.0.waiting_for"), "515.4 MB to go"));
    }
}

/* The stated error is an estimate, which one case in ten may exceed. */
static void drawn_runs_keep_their_bounds_and_their_stated_error(void)
{
    static const char *const networks[] = {"routing: ecmp",
                                           "routing: spray",
                                           "flow_control: credit",
                                           "congestion_control: dcqcn",
                                           "congestion_control: hpcc",
                                           "congestion_control: dctcp"};
    static const char *const items[] = {"allreduce, algorithm: ring, size: 120MB",
                                        "alltoall, algorithm: direct, size: 240MB",
                                        "permutation, size: 200MB"};
    const char *format = NETWORK("%s") "fabric: {topology: leaf-spine, nodes: 8, nodes_per_leaf: 4,"
                                       " oversubscription: 2, placement: random}\n"
                                       "workload: [{op: %s}]\nrun: {seed: %zu, %s}";
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(networks) * COUNT_OF(items); i++) {
        const char *network = networks[i / COUNT_OF(items)], *item = items[i % COUNT_OF(items)];
        json_t *fluid = simulate(format, network, item, i, "tolerance: 25%");
        double exact_s = number_at(simulate(format, network, item, i, "chunk: packet"), "time_s");
        double time_s = number_at(fluid, "time_s"), share = number_at(fluid, "chunk.error_share");
        REQUIRE(is_fluid(fluid));
        CHECK_EQUAL(number_at(fluid, "ops.0.delivered_bytes"),
                    number_at(fluid, "ops.0.sent_bytes"));
        CHECK_BETWEEN(number_at(fluid, "ops.0.link_bound_s"), 0, 1.005 * time_s);
        CHECK_NEAR(time_s, exact_s, 2 * share);
        misses += time_s < exact_s * (1 - share) || time_s > exact_s * (1 + share);
    }
    CHECK_BETWEEN(misses, 0, 2);
}

/* Pauses spread over the whole fabric here. Single packets take 1.14 times the busiest link's time.
 */
static void late_marks_do_not_hold_flows_down_on_an_empty_fabric(void)
{
    const char *const cases[][2] = {{"78", "4GiB"}, {"13", "16GiB"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result =
            simulate("node: h100\nnetwork: roce-400g\nrun: {seed: %s, tolerance: 10%%}\n"
                     "fabric: {topology: leaf-spine, nodes: 4, nodes_per_leaf: 1}\n"
                     "workload: [{op: alltoall, algorithm: nccl, size: %s}]",
                     cases[i][0], cases[i][1]);
        REQUIRE(is_fluid(result));
        CHECK_BETWEEN(number_at(result, "time_s") / number_at(result, "ops.0.link_bound_s"), 1,
                      1.5);
    }
}

TEST_MAIN(TEST(a_lone_flow_takes_its_packets_time_in_a_few_steps),
          TEST(an_incast_drains_at_line_rate_and_shows_its_pauses),
          TEST(a_small_message_waits_for_its_paused_port),
          TEST(a_slow_nic_holds_its_flow_for_as_long_as_it_lasts),
          TEST(sprayed_flows_share_the_uplinks_evenly),
          TEST(a_hundred_times_the_bytes_take_few_more_steps),
          TEST(a_long_drain_does_not_keep_the_shortest_tick),
          TEST(late_marks_do_not_hold_flows_down_on_an_empty_fabric),
          TEST(what_only_packets_can_follow_goes_in_chunks),
          TEST(a_time_limit_tells_what_is_left_to_send),
          TEST(drawn_runs_keep_their_bounds_and_their_stated_error))
