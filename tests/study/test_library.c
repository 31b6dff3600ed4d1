/* The public interface, used as another program would use it. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "weft/weft.h"

#define SEND                                                                                       \
    "fabric: {topology: switch, nodes: 2}\nnetwork: {rate: 400Gbps, latency: 1us, header: 0}\n"    \
    "workload: [{name: flow, op: send, from: 0, to: 1, size: 50MB}]\nrun: {chunk: packet}\n"
#define SWEPT SEND "sweep: {workload.flow.size: [50MB, 100MB]}\ngoal: {minimize: time_s}\n"

static weft *open_text(const char *text)
{
    weft *simulation = weft_create();
    REQUIRE(weft_load_text(simulation, text, "s.yaml") == WEFT_OK);
    return simulation;
}

/* Of the plain run, or with `point` at 0 or above, of that point of a sweep. */
static double time_s(const weft *simulation, int point)
{
    json_t *whole = json_loads(weft_result(simulation), 0, NULL);
    const json_t *points = json_object_get(whole, "points");
    const json_t *result =
        point < 0 ? whole : json_object_get(json_array_get(points, (size_t)point), "result");
    double time = json_number_value(json_object_get(result, "time_s"));
    json_decref(whole);
    return time;
}

static void a_scenario_is_loaded_changed_and_run_again(void)
{
    struct scratch scratch = scratch_open();
    weft *simulation = weft_create();
    CHECK(weft_load(simulation, scratch_write(&scratch, "s.yaml", SEND)) == WEFT_OK);
    REQUIRE(weft_run(simulation, 0, NULL, NULL) == WEFT_OK);
    CHECK_NEAR(time_s(simulation, -1), 50e6 / 50e9, 0.01);
    CHECK(!strstr(weft_result(simulation), "\"src\""));
    CHECK(weft_set(simulation, "network.rate", "100Gbps") == WEFT_OK);
    REQUIRE(weft_run(simulation, WEFT_FLOWS, NULL, NULL) == WEFT_OK);
    CHECK_NEAR(time_s(simulation, -1), 50e6 / 12.5e9, 0.01);
    CHECK_CONTAINS(weft_result(simulation), "\"src\":0");
    CHECK_TEXT(weft_error(simulation), "");
    weft_free(simulation);
    scratch_close(&scratch);
}

static void an_error_is_returned_and_the_handle_goes_on(void)
{
    weft *simulation = open_text(SEND);
    CHECK(weft_set(simulation, "workload.flo.size", "1") == WEFT_BAD_INPUT);
    CHECK(weft_set(simulation, NULL, "1") == WEFT_BAD_INPUT);
    CHECK(weft_set(simulation, "network.mtu", "big") == WEFT_OK);
    CHECK(weft_run(simulation, 0, NULL, NULL) == WEFT_BAD_INPUT && !weft_result(simulation));
    CHECK_CONTAINS(weft_error(simulation), "network.mtu: ");
    CHECK(weft_set(simulation, "network.mtu", NULL) == WEFT_OK);
    CHECK(weft_run(simulation, 1 << 20, NULL, NULL) == WEFT_BAD_INPUT);
    CHECK(weft_run(simulation, 0, NULL, NULL) == WEFT_OK);
    CHECK(weft_load_text(simulation, "a: [", "bad.yaml") == WEFT_BAD_INPUT);
    CHECK_CONTAINS(weft_error(simulation), "bad.yaml:");
    CHECK(weft_run(simulation, 0, NULL, NULL) == WEFT_BAD_INPUT);
    CHECK_CONTAINS(weft_error(simulation), "no scenario is loaded");
    weft_free(simulation);
}

static void a_null_handle_fails_without_a_crash(void)
{
    CHECK(weft_load_text(NULL, SEND, NULL) == WEFT_FAILED);
    CHECK(weft_set(NULL, "name", "a") == WEFT_FAILED);
    CHECK(weft_run(NULL, 0, NULL, NULL) == WEFT_FAILED);
    CHECK(!weft_result(NULL) && *weft_error(NULL));
    weft_free(NULL);
}

static void a_sweep_runs_in_process_and_can_be_pinned(void)
{
    weft *simulation = open_text(SWEPT);
    REQUIRE(weft_run(simulation, 0, NULL, NULL) == WEFT_OK);
    CHECK_NEAR(time_s(simulation, 0), 1e-3, 0.01);
    CHECK_NEAR(time_s(simulation, 1), 2e-3, 0.01);
    CHECK(weft_set(simulation, "workload.flow.size", "150MB") == WEFT_OK);
    REQUIRE(weft_run(simulation, 0, NULL, NULL) == WEFT_OK);
    CHECK_NEAR(time_s(simulation, -1), 3e-3, 0.01);
    weft_free(simulation);
}

static int cancel_at_half(void *context, double share_done)
{
    double *last = context;
    CHECK(share_done >= *last && share_done <= 1);
    *last = share_done;
    return share_done >= 0.5;
}

static void cancelling_keeps_what_was_done(void)
{
    weft *simulation = open_text(SWEPT);
    double share = 0;
    REQUIRE(weft_run(simulation, 0, cancel_at_half, &share) == WEFT_ENDED_EARLY);
    CHECK_CONTAINS(weft_result(simulation), "\"interrupted\"");
    CHECK_NEAR(time_s(simulation, 0), 1e-3, 0.01);
    CHECK_EQUAL(time_s(simulation, 1), 0);

    share = 0;
    CHECK(weft_set(simulation, "workload.flow.size", "5GB") == WEFT_OK);
    REQUIRE(weft_run(simulation, 0, cancel_at_half, &share) == WEFT_ENDED_EARLY);
    CHECK_BETWEEN(time_s(simulation, -1), 0.04, 0.09);
    weft_free(simulation);
}

static void *fail_once(size_t size)
{
    (void)size;
    json_set_alloc_funcs(malloc, free);
    return NULL;
}

static int starve_first_point(void *starved, double share_done)
{
    (void)share_done;
    if (!*(bool *)starved) {
        json_set_alloc_funcs(fail_once, free);
    }
    *(bool *)starved = true;
    return 0;
}

static void a_point_that_runs_out_of_memory_fails_the_call_and_spares_the_rest(void)
{
    weft *simulation = open_text(SWEPT);
    CHECK(weft_run(simulation, 0, starve_first_point, &(bool){false}) == WEFT_FAILED);
    CHECK_CONTAINS(weft_error(simulation), "out of memory");
    CHECK_NEAR(time_s(simulation, 1), 100e6 / 50e9, 0.01);
    weft_free(simulation);
}

TEST_MAIN(TEST(a_point_that_runs_out_of_memory_fails_the_call_and_spares_the_rest),
          TEST(a_scenario_is_loaded_changed_and_run_again),
          TEST(an_error_is_returned_and_the_handle_goes_on),
          TEST(a_null_handle_fails_without_a_crash),
          TEST(a_sweep_runs_in_process_and_can_be_pinned), TEST(cancelling_keeps_what_was_done))
