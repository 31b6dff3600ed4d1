/* The lessons of the examples on congestion, and on links outside the data centre. */
#include <math.h>

#include "tests/support/check.h"
#include "tests/support/command.h"

static const json_t *point(const json_t *sweep, int index)
{
    return json_at(sweep, "points.%d.result", index);
}

static double mean_of(const json_t *sweep, int group, const char *metric)
{
    return number_at(json_object_get(json_at(sweep, "groups.%d.metrics", group), metric), "mean");
}

static void an_incast_takes_the_receivers_time_and_a_window_spares_the_buffer(void)
{
    json_t *sweep = command_example("incast", "");
    for (int i = 0; i < 2; i++) {
        CHECK_NEAR(number_at(point(sweep, i), "time_s"), 128e6 * 1.048 / 12.5e9, 0.005);
    }
    CHECK(number_at(point(sweep, 0), "network.pauses") > 0);
    CHECK_EQUAL(number_at(point(sweep, 1), "network.pauses"), 0);
    /* Each of 64 senders has at most a window of 52 KB and a packet in flight. */
    CHECK_BETWEEN(number_at(point(sweep, 1), "network.peak_queue_bytes"), 1, 64 * 53e3 * 1.048);
    CHECK(number_at(point(sweep, 2), "network.retransmitted_bytes") > 0);
}

static void a_class_of_its_own_takes_the_victim_past_the_blocked_head(void)
{
    json_t *sweep = command_example("head-of-line", "");
    /* Sharing the trunk fairly with four other flows would cost it five times its lone time. */
    double fair_s = 5 * 1e6 / 50e9;
    CHECK(number_at(point(sweep, 0), "ops.0.time_s") > 5 * fair_s);
    CHECK_TEXT(text_at(point(sweep, 0), "storm.victims.0.op"), "victim");
    CHECK_BETWEEN(number_at(point(sweep, 1), "ops.0.time_s"), 1e6 / 50e9, fair_s);
}

static void a_storm_spreads_from_the_slow_nic_to_bystanders(void)
{
    json_t *result = command_example("pfc-storm", "");
    CHECK_TEXT(text_at(result, "storm.root_port"), "nic0->gpu0");
    CHECK_EQUAL(number_at(result, "storm.depth"), 4);
    CHECK_TEXT(text_at(result, "storm.victims.0.op"), "bystanders");
    CHECK(number_at(result, "ops.0.time_s") > 5 * number_at(result, "ops.0.link_bound_s"));
    result = command_example("pfc-storm", "--set network.congestion_control=hpcc");
    CHECK(number_at(result, "ops.0.time_s") < 2 * number_at(result, "ops.0.link_bound_s"));
}

static void a_ring_of_switches_deadlocks_unless_it_drops_or_is_controlled(void)
{
    struct outcome outcome = shell(NULL, "weft run deadlock --json");
    CHECK_EQUAL(outcome.code, 1);
    CHECK_TEXT(text_at(outcome.json, "status"), "deadlock");
    CHECK_EQUAL(json_array_size(json_at(outcome.json, "deadlock.cycle")), 5);
    json_t *result = command_example("deadlock", "--set network.flow_control=none");
    CHECK_TEXT(text_at(result, "status"), "completed");
    result = command_example("deadlock", "--set network.congestion_control=hpcc");
    CHECK_EQUAL(number_at(result, "network.pauses"), 0);
}

static void hpcc_keeps_the_tail_of_short_flows_far_under_dcqcns(void)
{
    json_t *sweep = command_example("dcqcn-vs-hpcc", "--set run.seeds=2");
    const char *p99 = "ops.requests.completion.time_s.p99";
    /* DCQCN lets 400 KB queue before it marks, which is 32 us of a link. */
    CHECK(mean_of(sweep, 0, p99) > 32e-6);
    CHECK(mean_of(sweep, 1, p99) < 32e-6);
}

static void in_the_audit_only_the_windowed_controls_avoid_pauses(void)
{
    json_t *sweep = command_example("congestion-audit", "");
    for (int i = 0; i < 5; i++) {
        CHECK_EQUAL(number_at(point(sweep, i), "network.pauses") == 0, i >= 3);
    }
    CHECK(json_is_true(json_at(sweep, "groups.3.best")));
}

static void early_marks_trade_time_for_pauses(void)
{
    enum {
        EARLIEST = 0,
        LATEST = 11
    };
    json_t *sweep = command_example("ecn-thresholds", "");
    CHECK_EQUAL(mean_of(sweep, EARLIEST, "network.pauses"), 0);
    CHECK(mean_of(sweep, LATEST, "network.pauses") > 0);
    CHECK(mean_of(sweep, LATEST, "time_s") < mean_of(sweep, EARLIEST, "time_s"));
}

static void a_deep_buffer_makes_the_drones_late_without_a_drop(void)
{
    json_t *sweep = command_example("drone-swarm", "");
    CHECK_EQUAL(number_at(point(sweep, 0), "network.drops"), 0);
    /* Of 25 MB of video that comes in at 5 Gb/s, four fifths queue for the 1 Gb/s link. */
    CHECK_NEAR(number_at(point(sweep, 0), "ops.0.completion.time_s.max"), 20e6 * 1.053 / 125e6,
               0.05);
    CHECK(number_at(point(sweep, 1), "network.drops") > 0);
    CHECK_EQUAL(number_at(point(sweep, 2), "network.drops"), 0);
    CHECK(json_is_true(json_at(point(sweep, 2), "ops.0.deadline_met")));
}

static void the_glasses_need_less_jitter_not_more_bandwidth(void)
{
    json_t *sweep = command_example("ar-glasses", "");
    for (int i = 0; i < 2; i++) {
        /* The slowest of a frame's 15 packets is typically 15/16 of the way through the range. */
        CHECK_BETWEEN(number_at(point(sweep, i), "ops.0.completion.time_s.p50"), 0.090, 0.105);
        CHECK(json_is_false(json_at(point(sweep, i), "ops.0.deadline_met")));
    }
    CHECK(json_is_true(json_at(point(sweep, 2), "ops.0.deadline_met")));
}

static void the_hearables_channel_saturates_at_one_over_e(void)
{
    json_t *sweep = command_example("hearables", "");
    CHECK(json_is_true(json_at(point(sweep, 0), "ops.0.deadline_met")));
    const json_t *channel = json_at(point(sweep, 4), "network.channel");
    CHECK_NEAR(number_at(channel, "successes") / number_at(channel, "slots"), exp(-1), 0.05);
    CHECK(number_at(point(sweep, 4), "ops.0.completion.missed_share") > 0.5);
}

TEST_MAIN(TEST(an_incast_takes_the_receivers_time_and_a_window_spares_the_buffer),
          TEST(a_class_of_its_own_takes_the_victim_past_the_blocked_head),
          TEST(a_storm_spreads_from_the_slow_nic_to_bystanders),
          TEST(a_ring_of_switches_deadlocks_unless_it_drops_or_is_controlled),
          TEST(hpcc_keeps_the_tail_of_short_flows_far_under_dcqcns),
          TEST(in_the_audit_only_the_windowed_controls_avoid_pauses),
          TEST(early_marks_trade_time_for_pauses),
          TEST(a_deep_buffer_makes_the_drones_late_without_a_drop),
          TEST(the_glasses_need_less_jitter_not_more_bandwidth),
          TEST(the_hearables_channel_saturates_at_one_over_e))
