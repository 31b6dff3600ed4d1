/* The page, its figures, its tables and the timeline. */
#include "report/plot/axis.h"
#include "tests/report/samples.h"
#include "tests/support/check.h"
#include "tests/support/command.h"

#include <string.h>

#define CHECK_FIGURES(files, ...) check_figures(files, (const char *const[]){__VA_ARGS__, NULL})

static void check_figures(const struct report_files *files, const char *const *names)
{
    for (; *names; names++) {
        const char *figure = file_named(files, *names);
        CHECK_CONTAINS(figure, "<svg xmlns=\"http://www.w3.org/2000/svg\"");
        CHECK_CONTAINS(figure, "<title>");
        CHECK(strstr(file_named(files, "report.html"), figure) != NULL);
    }
    for (size_t i = 0; i < files->count; i++) {
        CHECK(report_owns_file(files->items[i].name));
    }
}

static void a_runs_page_opens_with_the_verdict_and_holds_each_figure(void)
{
    json_t *run = sample_run();
    struct report_files files = page_files(run);
    const char *page = file_named(&files, "report.html");
    CHECK_CONTAINS(
        page,
        "<h1>sample</h1>\n<p class=\"verdict bad\">grads took 2 ms, 25.0% over its closed form of "
        "1.6 ms. The limit is bandwidth: the NIC is full. Its deadline of 1 ms was missed.");
    CHECK_CONTAINS(page, "weft 9.9.9");
    CHECK_CONTAINS(page, "run: {seed: 7}");
    CHECK_FIGURES(&files, "comparison.svg", "gap.svg", "completion.svg", "timeline.svg",
                  "pause-tree.svg", "fabric.svg", "fabric-paused.svg", "heatmap-load.svg",
                  "heatmap-queue.svg", "heatmap-paused.svg", "queue.svg", "throughput.svg");
    CHECK_CONTAINS(file_named(&files, "fabric.svg"), "leaf0 to nic1: 75% busy");
    CHECK_CONTAINS(file_named(&files, "fabric-paused.svg"), "nic0 to leaf0: 25% paused");
    CHECK_CONTAINS(file_named(&files, "throughput.svg"), ">throughput (Gb/s)<");
    CHECK_TEXT(file_named(&files, "links.csv"),
               "from,to,busy_share,paused_s\nnic0,leaf0,0.5,0.0005\nleaf0,nic1,0.75,0\n");
    report_files_free(&files);
    json_decref(run);
}

static void a_size_sweep_draws_the_frontier_and_recommends_by_size(void)
{
    json_t *sweep = sample_sweep();
    struct report_files files = page_files(sweep);
    CHECK_FIGURES(&files, "frontier.svg");
    CHECK_CONTAINS(file_named(&files, "frontier.svg"), ">ring from 2 MB<");
    CHECK_CONTAINS(file_named(&files, "frontier.svg"),
                   "stroke-dasharray=\"5 3\"><title>tree, closed form<");
    CHECK_CONTAINS(file_named(&files, "report.html"), "Choose tree from size 1KB to size 1MB.");
    CHECK_CONTAINS(file_named(&files, "report.html"), "Choose ring for size 1GB.");
    report_files_free(&files);
    json_decref(sweep);
}

static void a_validation_plots_measured_against_simulated(void)
{
    json_t *validation = sample_validation();
    struct report_files files = page_files(validation);
    CHECK_FIGURES(&files, "validation-time.svg", "validation-error.svg");
    CHECK_CONTAINS(file_named(&files, "validation-time.svg"), "measured: 20 ms at 1 GB");
    /* The sample has no bandwidths, and an empty plot is not drawn. */
    CHECK_TEXT(file_named(&files, "validation-bandwidth.svg"), "");
    report_files_free(&files);
    json_decref(validation);
}

static void a_validations_command_picks_the_same_rows(void)
{
    json_t *validation = sample_validation();
    json_object_set_new(validation, "scenario", json_pack("{ss}", "node", "h100"));
    struct report_files files = page_files(validation);
    CHECK_CONTAINS(file_named(&files, "report.html"), "resolved.yaml LOG --op allreduce");
    report_files_free(&files);

    json_object_set_new(json_at(validation, "rows.1"), "op", json_string("allgather"));
    files = page_files(validation);
    CHECK_CONTAINS(file_named(&files, "report.html"), "resolved.yaml LOG<");
    report_files_free(&files);
    json_decref(validation);
}

static void a_sweeps_csv_has_a_row_a_point_and_quantities_as_numbers(void)
{
    json_t *sweep = sample_sweep();
    json_object_del(json_at(sweep, "points.0"), "result");
    json_object_set_new(json_at(sweep, "points.0"), "error", json_string("killed"));
    struct text text = {0};
    CHECK(report_csv(sweep, &text, &(struct error){0}));
    const char *csv = text_chars(&text);
    CHECK_CONTAINS(csv, "workload.a.size,workload.a.size_bytes,workload.a.algorithm,seed,status,");
    CHECK_CONTAINS(csv, "\n1GB,1000000000,tree,1,completed,");
    CHECK_EQUAL(count_occurrences(csv, "\n"), 7);
    size_t header_commas = 0;
    for (const char *c = csv; *c && *c != '\n'; c++) {
        header_commas += *c == ',';
    }
    CHECK_EQUAL(count_occurrences(csv, ","), 7 * header_commas);
    text_free(&text);
    json_decref(sweep);
}

/* Changes every string, except those that choose what is drawn. */
static void taint_strings(json_t *value, const char *key)
{
    if (json_is_string(value) && strcmp(key, "status") != 0 && strcmp(key, "kind") != 0) {
        struct text text = {0};
        text_printf(&text, "=%s<x y=\"\x01\n", json_string_value(value));
        json_string_set(value, text_chars(&text));
        text_free(&text);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        taint_strings(json_array_get(value, i), key);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        taint_strings(json_object_iter_value(at), json_object_iter_key(at));
    }
}

static void a_users_text_never_becomes_markup_or_a_formula(void)
{
    json_t *objects[] = {sample_run(), sample_sweep(), sample_validation()};
    for (size_t o = 0; o < COUNT_OF(objects); o++) {
        taint_strings(objects[o], "");
        struct report_files files = page_files(objects[o]);
        CHECK_CONTAINS(file_named(&files, "report.html"), "&lt;x y=&quot;");
        for (size_t i = 0; i < files.count; i++) {
            const char *content = text_chars(&files.items[i].content);
            CHECK(!strchr(content, '\x01'));
            if (strstr(files.items[i].name, ".csv")) {
                CHECK(!strstr(content, ",=") && !strstr(content, "\n=") &&
                      !strstr(content, ",\"=") && !strstr(content, "\n\"="));
            } else if (!strstr(files.items[i].name, ".yaml")) {
                CHECK(!strstr(content, "<x"));
            }
        }
        report_files_free(&files);
        json_decref(objects[o]);
    }
}

static void a_timeline_is_json_within_any_size_and_keeps_the_ops_first(void)
{
    json_t *run = sample_run();
    size_t left_out = 0;
    for (size_t limit = 400; limit < 3000; limit += 50) {
        struct text text = {0};
        REQUIRE(report_timeline(run, limit, &text, &left_out, &(struct error){0}));
        CHECK_BETWEEN(text.length, 1, limit);
        json_t *trace = json_loads(text_chars(&text), 0, NULL);
        CHECK_TEXT(text_at(trace, "traceEvents.2.name"), "grads");
        CHECK_EQUAL(number_at(trace, "traceEvents.2.dur"), 2000);
        CHECK(limit > 400 || left_out > 0);
        json_decref(trace);
        text_free(&text);
    }
    CHECK_EQUAL(left_out, 0);
    json_decref(run);
}

static void an_axis_holds_its_values_and_names_its_unit(void)
{
    struct text unused = {0};
    struct document document = {.out = &unused};
    struct axis linear = {.title = "time", .unit = UNIT_TIME};
    axis_hold(&linear, 0.63);
    axis_fit(&document, &linear, 0, 700);
    CHECK_TEXT(linear.caption, "time (ms)");
    CHECK_TEXT(linear.ticks[linear.tick_count - 1].label.text, "700");
    CHECK_NEAR(axis_px(&linear, 0.63), 630, 1e-9);

    struct axis sizes = {.title = "size", .unit = UNIT_SIZE, .may_be_log = true};
    axis_hold(&sizes, 1e3);
    axis_hold(&sizes, 1e9);
    axis_fit(&document, &sizes, 0, 700);
    CHECK_TEXT(sizes.ticks[3].label.text, "1 MB");
    CHECK_NEAR(axis_px(&sizes, 1e6), 350, 1e-9);
    arena_free(&document.arena);
}

TEST_MAIN(TEST(a_runs_page_opens_with_the_verdict_and_holds_each_figure),
          TEST(a_size_sweep_draws_the_frontier_and_recommends_by_size),
          TEST(a_validation_plots_measured_against_simulated),
          TEST(a_validations_command_picks_the_same_rows),
          TEST(a_sweeps_csv_has_a_row_a_point_and_quantities_as_numbers),
          TEST(a_users_text_never_becomes_markup_or_a_formula),
          TEST(a_timeline_is_json_within_any_size_and_keeps_the_ops_first),
          TEST(an_axis_holds_its_values_and_names_its_unit))
