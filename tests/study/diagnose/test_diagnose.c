/* Logs written by weft under a known fault, with noise, and what the diagnosis makes of them. */
#include <string.h>

#include "base/random.h"
#include "study/validate/validate.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"
#include "tests/support/simulate.h"

#define NOISE_SHARE 0.02

/* Four GPUs in two nodes. Each text adds keys to its section. */
struct setup {
    const char *node, *network, *fabric, *rest, *run;
};

#define TWO_LEAVES "topology: leaf-spine, nodes_per_leaf: 1"
#define PCIE "pcie: {rate: 64GB/s}"
#define SLOW(kind) "faults: [{kind: " kind ", rank: 3, rate: 100Gbps}]"

static const int64_t sizes_bytes[] = {1 << 16, 1 << 19, 1 << 28, 1 << 29, 1 << 30};
#define SIZES COUNT_OF(sizes_bytes)

static const char *or_else(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static struct text scenario_of(struct setup setup)
{
    struct text text = {0};
    text_printf(&text,
                "node: {preset: h100, gpus: 2, %s}\nnetwork: {preset: ib-ndr, %s}\n"
                "fabric: {nodes: 2, %s}\nrun: {tolerance: 100%%, %s}\n%s\n",
                or_else(setup.node, ""), or_else(setup.network, ""),
                or_else(setup.fabric, "topology: rail"), or_else(setup.run, ""),
                or_else(setup.rest, ""));
    return text;
}

struct times {
    double us[SIZES];
};

static struct times measure(struct setup setup)
{
    struct text scenario = scenario_of(setup);
    struct times times;
    for (size_t i = 0; i < SIZES; i++) {
        json_t *result = simulate("%sworkload: {op: allreduce, algorithm: nccl, size: %lld}",
                                  text_chars(&scenario), (long long)sizes_bytes[i]);
        double noise = (double)(hash_add(7, i) % 2001) / 1000 - 1;
        times.us[i] = 1e6 * number_at(result, "time_s") * (1 + NOISE_SHARE * noise);
    }
    text_free(&scenario);
    return times;
}

/* `set`, which may be NULL, is applied as by --set. */
static json_t *validate(struct setup setup, const json_t *set, struct times times,
                        struct run_options options)
{
    struct text scenario = scenario_of(setup), log = {0};
    for (size_t i = 0; i < SIZES; i++) {
        double GBps = (double)sizes_bytes[i] / times.us[i] / 1e3;
        text_printf(&log, "%lld %lld float sum -1 %.2f %.2f %.2f 0\n", (long long)sizes_bytes[i],
                    (long long)sizes_bytes[i] / 4, times.us[i], GBps, GBps * 2 * 3 / 4);
    }
    struct error error = {0};
    struct document *document = document_from_text(text_chars(&scenario), NULL, &error);
    REQUIRE(document != NULL);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)set, key, value)
    {
        CHECK(document_override(document, key, json_string_value(value), &error));
    }
    struct scratch scratch = scratch_open();
    json_t *result = study_validate(document, scratch_write(&scratch, "t.log", text_chars(&log)),
                                    "allreduce", &options, &error);
    scratch_close(&scratch);
    document_destroy(document);
    text_free(&scenario);
    text_free(&log);
    CHECK_TEXT(error.message, "");
    REQUIRE(result != NULL);
    return result;
}

static json_t *diagnosis_of(struct setup setup, struct times times)
{
    return validate(setup, NULL, times, (struct run_options){.explain = true});
}

static const json_t *with_cause(const json_t *list, const char *cause)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (strcmp(text_at(list, "%zu.cause", i), cause) == 0) {
            return json_array_get(list, i);
        }
    }
    return NULL;
}

/* The true cause is off by no more than the noise, so nothing can lead it by more. */
static json_t *check_found(struct setup healthy, struct setup sick, const char *cause)
{
    struct times times = measure(sick);
    json_t *result = diagnosis_of(healthy, times);
    const json_t *suspects = json_at(result, "suspects"), *suspect = with_cause(suspects, cause);
    check_true(suspect != NULL, cause, __FILE__, __LINE__);
    REQUIRE(suspect != NULL);
    CHECK_BETWEEN(number_at(suspect, "mean_error_share"), 0, 2 * NOISE_SHARE);
    for (size_t i = 1; i < json_array_size(suspects); i++) {
        CHECK(number_at(suspects, "%zu.mean_error_share", i - 1) <=
              number_at(suspects, "%zu.mean_error_share", i));
    }
    const char *check = text_at(suspect, "check.command");
    CHECK(*check && (!strstr(check, "_perf") || strstr(check, "mpirun -np ") == check));
    json_t *again = validate(healthy, json_at(suspect, "set"), times, (struct run_options){0});
    CHECK_BETWEEN(number_at(again, "summary.large.median_error_share"), 0, 2 * NOISE_SHARE);
    CHECK(!json_at(again, "shortfalls.0") && !json_at(again, "suspects"));
    json_decref(again);
    return result;
}

static void each_usual_cause_is_found_and_reproduces_its_log(void)
{
    static const struct {
        const char *cause;
        struct setup healthy, sick;
    } cases[] = {
        {"slow-nic", .sick.rest = SLOW("slow-nic")},
        {"slow-nvlink",
         .sick.rest = "faults: [{kind: degraded-link, link: gpu0->nvswitch0, rate: 30GB/s}]"},
        {"few-nics", .sick.node = "nics: 1"},
        {"no-gpu-direct", .sick.node = PCIE ", gpu_direct: false"},
        {"narrow-pcie", {.node = PCIE}, {.node = "pcie: {rate: 16GB/s}"}},
        {"oversubscription",
         .sick.fabric = "topology: rail, nodes_per_leaf: 1, oversubscription: 4"},
        {"hash-collisions",
         {.fabric = TWO_LEAVES},
         {.network = "routing: ecmp", TWO_LEAVES, .run = "seed: 6"}},
        {"slow-uplink",
         {.network = "routing: ecmp", "topology: rail, nodes_per_leaf: 1"},
         {.network = "routing: ecmp",
          "topology: rail, nodes_per_leaf: 1",
          "faults: [{kind: degraded-link, link: leaf0->spine0, rate: 100Gbps}]"}},
        {"wrong-algorithm", .sick.node = "nccl: {protocol: ll}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_decref(check_found(cases[i].healthy, cases[i].sick, cases[i].cause));
    }
}

/* A ring on rails has one flow to a leaf, so collisions mean that there are no rails. */
static void collisions_are_found_on_leaves_that_were_taken_for_rails(void)
{
    json_t *result = check_found(
        (struct setup){0}, (struct setup){.network = "routing: ecmp", TWO_LEAVES, .run = "seed: 6"},
        "hash-collisions");
    CHECK_CONTAINS(text_at(with_cause(json_at(result, "suspects"), "hash-collisions"), "text"),
                   "no rails");
    json_decref(result);
}

/* Time goes inversely with a slow link's rate, and 1.2 times is within what a model may be off by.
 */
static void a_mild_fault_is_found_only_where_the_scenario_has_the_small_sizes_right(void)
{
    double Gbps = 100 * measure((struct setup){.rest = SLOW("degraded-link")}).us[SIZES - 1] /
                  (1.2 * measure((struct setup){0}).us[SIZES - 1]);
    struct label fault =
        label_printf("faults: [{kind: degraded-link, rank: 3, rate: %.0fGbps}]", Gbps);
    struct setup sick = {.rest = fault.text};
    json_t *result = check_found((struct setup){0}, sick, "slow-link");
    CHECK(!json_at(result, "shortfalls.0"));
    CHECK_CONTAINS(text_at(result, "diagnosis.next_test.command"), "CUDA_VISIBLE_DEVICES");
    json_decref(result);

    struct times times = measure(sick);
    times.us[0] *= 1.3;
    times.us[1] *= 0.8;
    result = diagnosis_of((struct setup){0}, times);
    CHECK(!with_cause(json_at(result, "suspects"), "slow-link"));
    json_decref(result);
}

/* The largest size waits out one of NCCL's timeouts. */
static void a_stall_is_named_and_hides_no_steady_cause(void)
{
    const struct setup setups[] = {{0}, {.node = "nics: 1"}};
    for (size_t i = 0; i < COUNT_OF(setups); i++) {
        struct times times = measure(setups[i]);
        times.us[SIZES - 1] += 4.3e6;
        json_t *result = diagnosis_of((struct setup){0}, times);
        CHECK_CONTAINS(text_at(result, "diagnosis.text"), "stall");
        CHECK_CONTAINS(text_at(result, "diagnosis.text"), "at 1 GiB");
        CHECK(!with_cause(json_at(result, "suspects"), "few-nics") == !setups[i].node);
        json_decref(result);
    }
}

/* On one GPU of each node, a NIC of 100 Gb/s slows one rail, and narrow PCIe slows them all. */
static void the_next_test_parts_suspects_that_the_log_cannot(void)
{
    json_t *result =
        check_found((struct setup){0}, (struct setup){.rest = SLOW("degraded-link")}, "slow-link");
    CHECK_CONTAINS(text_at(result, "diagnosis.text"), "the log cannot tell that from");
    CHECK(json_at(result, "suspects.0.alike.0") != NULL);
    const json_t *test = json_at(result, "diagnosis.next_test");
    CHECK_CONTAINS(text_at(test, "command"), "-np 2 -N 1 -x CUDA_VISIBLE_DEVICES");
    const json_t *link = with_cause(json_at(test, "outcomes"), "slow-link");
    const json_t *pcie = with_cause(json_at(test, "outcomes"), "narrow-pcie");
    CHECK_NEAR(number_at(link, "slowest_busbw_Bps"), 12.5e9, 0.1);
    CHECK_NEAR(number_at(link, "fastest_busbw_Bps"), 50e9, 0.1);
    CHECK_NEAR(number_at(pcie, "fastest_busbw_Bps"), 12.5e9, 0.1);
    json_decref(result);
}

static void a_second_fault_is_found_beside_one_that_is_known(void)
{
    json_t *result = check_found(
        (struct setup){.rest = "faults: [{kind: degraded-link, rank: 1, rate: 300Gbps}]"},
        (struct setup){.rest = "faults: [{kind: degraded-link, rank: 1, rate: 300Gbps},"
                               "{kind: degraded-link, rank: 2, rate: 50Gbps}]"},
        "slow-link");
    const json_t *set = json_at(with_cause(json_at(result, "suspects"), "slow-link"), "set");
    CHECK(json_object_get(set, "faults.1") != NULL);
    json_decref(result);
}

static void check_no_suspects(struct times times, const double *factors, const char *verdict)
{
    for (size_t i = 0; i < SIZES; i++) {
        times.us[i] *= factors[i];
    }
    json_t *result = diagnosis_of((struct setup){0}, times);
    CHECK(json_is_array(json_at(result, "suspects")) && !json_at(result, "suspects.0"));
    CHECK_TEXT(text_at(result, "diagnosis.verdict"), verdict);
    CHECK(!json_at(result, "shortfalls.0") ||
          !strstr(text_at(result, "diagnosis.text"), "as fast"));
    CHECK(factors[SIZES - 1] < 1.15 || !strstr(text_at(result, "diagnosis.text"), "as fast"));
    json_decref(result);
}

static void a_healthy_log_gets_no_suspect_nor_does_one_that_nothing_fits(void)
{
    struct times times = measure((struct setup){0});
    check_no_suspects(times, (double[]){1, 1, 1, 1, 1}, "healthy");
    check_no_suspects(times, (double[]){1.4, 1.3, 1.1, 1.1, 1.1}, "healthy");
    check_no_suspects(times, (double[]){1, 1, 1, 2, 1}, "healthy");
    check_no_suspects(times, (double[]){1, 1, 1, 1.2, 1.2}, "healthy");
    check_no_suspects(times, (double[]){9, 9, 1, 1, 1}, "unexplained");
    check_no_suspects(times, (double[]){1, 1, 9, 1, 3}, "unexplained");
}

static void workers_change_nothing(void)
{
    struct times times = measure((struct setup){.node = "nics: 1"});
    json_t *alone = diagnosis_of((struct setup){0}, times);
    json_t *together = validate((struct setup){0}, NULL, times,
                                (struct run_options){.explain = true, .workers = 4});
    CHECK(json_equal(json_at(alone, "suspects"), json_at(together, "suspects")));
    CHECK(json_equal(json_at(alone, "diagnosis"), json_at(together, "diagnosis")));
    json_decref(alone);
    json_decref(together);
}

struct watcher {
    double last_share, stop_share;
};

static bool watch(void *context, double share_done)
{
    struct watcher *watcher = context;
    if (share_done < watcher->last_share - 1e-9 || share_done > 1) {
        CHECK_BETWEEN(share_done, watcher->last_share, 1);
    }
    watcher->last_share = share_done;
    return share_done < watcher->stop_share;
}

static void progress_only_grows_and_can_interrupt(void)
{
    struct watcher watcher = {.stop_share = 0.5};
    json_t *result =
        validate((struct setup){0}, NULL, measure((struct setup){.node = "nics: 1"}),
                 (struct run_options){.explain = true, .progress = watch, .context = &watcher});
    CHECK_BETWEEN(watcher.last_share, 0.5, 0.7);
    CHECK_TEXT(text_at(result, "status"), "interrupted");
    CHECK_TEXT(text_at(result, "diagnosis.verdict"), "incomplete");
    CHECK(!json_at(result, "diagnosis.next_test"));
    json_decref(result);
}

TEST_MAIN(TEST(each_usual_cause_is_found_and_reproduces_its_log),
          TEST(collisions_are_found_on_leaves_that_were_taken_for_rails),
          TEST(a_mild_fault_is_found_only_where_the_scenario_has_the_small_sizes_right),
          TEST(a_stall_is_named_and_hides_no_steady_cause),
          TEST(the_next_test_parts_suspects_that_the_log_cannot),
          TEST(a_second_fault_is_found_beside_one_that_is_known),
          TEST(a_healthy_log_gets_no_suspect_nor_does_one_that_nothing_fits),
          TEST(workers_change_nothing), TEST(progress_only_grows_and_can_interrupt))
