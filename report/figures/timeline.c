/* What ran when, as a row of bars for each track. */
#include <string.h>

#include "report/figures/figures.h"
#include "report/plot/charts.h"
#include "report/spans.h"

#define SPANS_MAX 4000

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
    for (size_t t = 0; t < MIN(spans.track_count, BARS_MAX); t++) {
        const struct track *track = &spans.tracks[t];
        bars_row(&chart, track->is_op ? track->op : track->name, "", track->is_op);
    }
    size_t last_bars[BARS_MAX] = {0};
    size_t drawn = 0;
    for (size_t i = 0; i < spans.count && chart.bar_count < SPANS_MAX; i++) {
        const struct span *span = &spans.items[i];
        if (span->track >= MIN(chart.row_count, BARS_MAX)) {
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
