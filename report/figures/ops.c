/* Figures of a run's ops: against the closed form, the gap, the tail, and the timeline. */
#include "report/figures/figures.h"
#include "report/groups.h"
#include "report/plot/charts.h"
#include "report/spans.h"

#include <string.h>

#define ROWS_MAX 40
#define SPANS_MAX 4000

static void add_time_row(struct bar_chart *chart, const char *label, double time_s,
                         const char *colour)
{
    if (time_s > 0) {
        size_t row = bars_row(chart, label, show(time_s, UNIT_TIME).text, chart->row_count == 0);
        bars_add(chart, (struct bar){row, BAR_SOLID, 0, time_s, .colour = colour});
    }
}

static double whole_deadline_s(const json_t *op)
{
    /* A deadline for each flow is not one for the op. */
    return field(op, "completion.deadline_s")
               ? (double)NAN
               : field_number(op, "deadline_s") * fmax(field_number(op, "repeat"), 1);
}

static void add_rows_of_one(struct bar_chart *chart, const json_t *op)
{
    add_time_row(chart, "simulated", field_number(op, "time_s"), BLUE);
    if (field_number(op, "overlap") > 0) {
        add_time_row(chart, "exposed", field_number(op, "exposed_s"), SKY);
    }
    add_time_row(chart, "closed form", field_number(op, "closed_form_s"), ORANGE);
    add_time_row(chart, "link bound", field_number(op, "link_bound_s"), GREY);
    add_time_row(chart, "cut bound", field_number(op, "cut_bound_s"), PALE);
    add_time_row(chart, "deadline", whole_deadline_s(op), VERMILION);
}

static void add_row_of_many(struct bar_chart *chart, const json_t *op)
{
    static const struct {
        const char *path, *name, *colour;
        enum shape shape;
    } marks[] = {{"link_bound_s", "link bound", INK, SHAPE_WEDGE},
                 {"cut_bound_s", "cut bound", GREY, SHAPE_TRIANGLE},
                 {"closed_form_s", "closed form", ORANGE, SHAPE_DIAMOND}};
    size_t row = bars_row(
        chart, field_text(op, "name"),
        joined(chart->document, show_field(op, "time_s").text, ", ", field_text(op, "binding")),
        false);
    double time_s = field_number(op, "time_s");
    double exposed_s = field_number(op, "overlap") > 0 ? field_number(op, "exposed_s") : time_s;
    bars_add(chart, (struct bar){row, BAR_SOLID, 0, exposed_s, .colour = SKY, .name = "simulated"});
    if (exposed_s < time_s) {
        bars_add(chart, (struct bar){row, BAR_SOLID, exposed_s, time_s, .colour = PALE,
                                     .name = "hidden behind compute"});
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        bars_add(chart, (struct bar){row, BAR_MARKER, 0, field_number(op, marks[i].path),
                                     marks[i].shape, marks[i].colour, .name = marks[i].name});
    }
    bars_add(chart, (struct bar){row, BAR_MARKER, 0, whole_deadline_s(op), SHAPE_TICK, VERMILION,
                                 .name = "deadline"});
}

void draw_comparison(struct document *document, const json_t *ops)
{
    const json_t *compared[ROWS_MAX];
    size_t count = 0;
    FOR_EACH (op, i, ops) {
        if (count < ROWS_MAX && field_is(op, "status", "completed") && field(op, "closed_form_s")) {
            compared[count++] = op;
        }
    }
    struct bar_chart chart = {.document = document, .axis = {.title = "time", .unit = UNIT_TIME}};
    for (size_t i = 0; i < count; i++) {
        (count == 1 ? add_rows_of_one : add_row_of_many)(&chart, compared[i]);
    }
    bars_write(
        &chart, "comparison",
        phrase(document,
               "Simulated time%s against the closed form and the bounds. No routing "
               "can beat the cut bound; the link bound is that of the routes taken.",
               count == 1 ? around(document, " of ", field_text(compared[0], "name"), "") : ""));
}

void draw_gap(struct document *document, const json_t *op)
{
    struct bar_chart chart = {
        .document = document, .axis = {.title = "time", .unit = UNIT_TIME}, .stepped = true};
    double time_s = field_number(op, "closed_form_s");
    size_t row = bars_row(&chart, "closed form", show(time_s, UNIT_TIME).text, true);
    bars_add(&chart, (struct bar){row, BAR_SOLID, 0, time_s, .colour = ORANGE});
    FOR_EACH (cause, i, field(op, "causes")) {
        double delta_s = field_number(cause, "delta_s");
        const char *note =
            around(document, delta_s > 0 ? "+" : "", show(delta_s, UNIT_TIME).text, "");
        row = bars_row(&chart, field_text(cause, "cause"), note, false);
        bars_add(&chart,
                 (struct bar){row, BAR_SOLID, time_s, time_s + delta_s,
                              .colour = delta_s > 0   ? VERMILION
                                        : delta_s < 0 ? GREEN
                                                      : GREY,
                              .name = delta_s > 0   ? "adds time"
                                      : delta_s < 0 ? "saves time"
                                                    : "",
                              .hover = joined(document, note, ": ", field_text(cause, "text"))});
        time_s += delta_s;
    }
    row = bars_row(&chart, "simulated", show_field(op, "time_s").text, true);
    bars_add(&chart, (struct bar){row, BAR_SOLID, 0, field_number(op, "time_s"), .colour = BLUE});
    bars_write(&chart, "gap",
               phrase(document,
                      "From the closed form of %s to its simulated time, adding one piece of "
                      "reality at each step.",
                      field_text(op, "name")));
}

static void add_tail(struct line_chart *chart, const json_t *op, const char *name)
{
    struct document *document = chart->document;
    const json_t *completion = field(op, "completion");
    if (!(field_number(completion, "count") > 1) || !field_is(op, "status", "completed") ||
        chart->series_count == SERIES_MAX) {
        return;
    }
    double count = field_number(completion, "count");
    lines_series(chart, (struct series){name, series_colour(chart->series_count),
                                        series_shape(chart->series_count), .line = true});
    double last_place = 0;
    FOR_EACH (step, i, field(completion, "cdf")) {
        /* A percentile is the time of one flow; among few flows, several name the same one. */
        double place = fmax(ceil(field_number(step, "share") * count * (1 - 1e-12)), 1);
        double slower = (count - place + 1) / count;
        if (place > last_place) {
            lines_point(
                chart, (struct point){field_number(step, "time_s"), slower,
                                      .hover = phrase(document, "%s: %s of flows take %s or longer",
                                                      name, show(slower, UNIT_SHARE).text,
                                                      show_field(step, "time_s").text)});
        }
        last_place = place;
    }
    for (size_t r = 0; r < chart->rule_count; r++) {
        if (chart->rules[r].value == field_number(completion, "deadline_s")) {
            return;
        }
    }
    lines_rule(chart, (struct rule){true, field_number(completion, "deadline_s"),
                                    phrase(document, "deadline, %s",
                                           show_field(completion, "deadline_s").text)});
}

void draw_completion(struct document *document, const json_t *object)
{
    struct line_chart chart = {
        .document = document,
        .x = {.title = "completion time", .unit = UNIT_TIME, .may_be_log = true},
        .y = {.title = "flows at least this slow", .unit = UNIT_SHARE, .may_be_log = true},
        .plot_height = 240,
    };
    FOR_EACH (op, i, field(object, "ops")) {
        add_tail(&chart, op, field_text(op, "name"));
    }
    for (size_t g = 0; group_count(object) <= SERIES_MAX && g < group_count(object); g++) {
        const json_t *op = main_op(object, g);
        add_tail(&chart, op, group_name(document, object, g, ALL_AXES));
        chart.heading = joined(document, field_text(op, "name"), ", ",
                               seed_count(object) > 1 ? "under one seed" : "");
    }
    lines_write(&chart, "completion",
                chart.y.low <= 0.01 ? "The distribution of flow completion times, drawn to show "
                                      "its tail: the 99th percentile is where a curve falls to 1%."
                                    : "The distribution of flow completion times.");
}

/* Spans whose names differ only after their words, such as "forward 3", share a colour. */
static void colour_span(struct bar_chart *chart, const struct span *span, struct bar *bar)
{
    static const char *const colours[] = {SKY, ORANGE, GREEN, PURPLE, VERMILION, GREY};
    size_t size = strcspn(span->name, "0123456789(:");
    while (size > 0 && span->name[size - 1] == ' ') {
        size--;
    }
    const char *kind = phrase(chart->document, "%.*s", (int)size, span->name);
    size_t place = 0;
    while (place < chart->legend.count && strcmp(chart->legend.entries[place].label, kind) != 0) {
        place++;
    }
    bool listed = place < COUNT_OF(colours) && *kind;
    bar->colour = listed ? colours[place] : PALE;
    bar->name = listed ? kind : NULL;
}

/* Joins a span too short to see to the last bar of its row, if that is alike and as good as
 * touches. */
static bool join_span(struct bar_chart *chart, size_t last_index, const struct bar *bar,
                      double pixel_s)
{
    struct bar *last = last_index < chart->bar_count ? &chart->bars[last_index] : NULL;
    if (!last || !bar->name || last->row != bar->row || last->colour != bar->colour ||
        bar->to - bar->from > 3 * pixel_s || !(fabs(bar->from - last->to) < pixel_s)) {
        return false;
    }
    last->to = fmax(last->to, bar->to);
    last->inside = NULL;
    last->hover = phrase(chart->document, "%s: several, from %s to %s", bar->name,
                         show(last->from, UNIT_TIME).text, show(last->to, UNIT_TIME).text);
    axis_hold(&chart->axis, last->to);
    return true;
}

void draw_timeline(struct document *document, const json_t *result)
{
    struct spans spans = find_spans(document, result);
    struct bar_chart chart = {.document = document, .axis = {.title = "time", .unit = UNIT_TIME}};
    for (size_t t = 0; t < MIN(spans.track_count, ROWS_MAX); t++) {
        const struct track *track = &spans.tracks[t];
        bars_row(&chart, track->is_op ? track->op : track->name, "", track->is_op);
    }
    size_t last_bars[ROWS_MAX] = {0};
    size_t drawn = 0;
    for (size_t i = 0; i < spans.count && chart.bar_count < SPANS_MAX; i++) {
        const struct span *span = &spans.items[i];
        if (span->track >= MIN(chart.row_count, ROWS_MAX)) {
            continue;
        }
        struct label time = show(span->time_s, UNIT_TIME);
        bool is_op = spans.tracks[span->track].is_op;
        struct bar bar = {span->track,
                          BAR_SOLID,
                          span->start_s,
                          span->start_s + span->time_s,
                          .colour = BLUE,
                          .inside = phrase(document, "%s", is_op ? time.text : span->name),
                          .hover = phrase(document, "%s: %s, from %s", span->name, time.text,
                                          show(span->start_s, UNIT_TIME).text)};
        if (!is_op) {
            colour_span(&chart, span, &bar);
        }
        drawn++;
        if (!join_span(&chart, last_bars[span->track], &bar,
                       field_number(result, "time_s") / FIGURE_WIDTH)) {
            last_bars[span->track] = chart.bar_count;
            bars_add(&chart, bar);
        }
    }
    double left_out =
        (double)(spans.count - drawn) + fmax(field_number(result, "timeline.dropped"), 0);
    /* One bar would only repeat the verdict. */
    if (chart.bar_count > 1) {
        bars_write(&chart, "timeline",
                   phrase(document, "When each op ran%s.%s",
                          chart.legend.count > 0 ? ", with its parts below it" : "",
                          left_out > 0 ? phrase(document, " %s did not fit.",
                                                show_several(left_out, "more span").text)
                                       : ""));
    }
}
