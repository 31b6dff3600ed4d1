/* Points and lines over two axes, with labels placed where they cover nothing. */
#include "report/plot/charts.h"

#include <stdlib.h>

#define PLOT_HEIGHT 290.0
#define OBSTACLES_MAX 512

void lines_series(struct line_chart *chart, struct series series)
{
    struct series *all =
        document_grow(chart->document, chart->series, chart->series_count, sizeof *all);
    if (all) {
        chart->series = all;
        all[chart->series_count++] = series;
    }
}

void lines_point(struct line_chart *chart, struct point point)
{
    if (chart->series_count == 0 || !isfinite(point.x) || !isfinite(point.y)) {
        return;
    }
    struct series *series = &chart->series[chart->series_count - 1];
    struct point *points =
        document_grow(chart->document, series->points, series->count, sizeof *points);
    if (!points) {
        return;
    }
    series->points = points;
    points[series->count++] = point;
    axis_hold(&chart->x, point.x);
    axis_hold(&chart->y, point.y);
    if (point.high > point.low) {
        /* An interval that reaches below 0 must not rule out a logarithmic axis. */
        axis_hold(&chart->y, point.low > 0 ? point.low : point.y);
        axis_hold(&chart->y, point.high);
    }
}

void lines_rule(struct line_chart *chart, struct rule rule)
{
    struct rule *rules =
        document_grow(chart->document, chart->rules, chart->rule_count, sizeof *rules);
    if (rules && isfinite(rule.value)) {
        chart->rules = rules;
        rules[chart->rule_count++] = rule;
        axis_hold(rule.vertical ? &chart->x : &chart->y, rule.value);
    }
}

/* What is drawn so far that a label must not cover. */
struct room {
    const struct line_chart *chart;
    struct box plot;
    size_t count;
    struct box obstacles[OBSTACLES_MAX];
};

static void occupy(struct room *room, struct box box)
{
    if (room->count < OBSTACLES_MAX) {
        room->obstacles[room->count++] = box;
    }
}

static bool overlap(struct box a, struct box b)
{
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height &&
           b.y < a.y + a.height;
}

static bool is_crossed(const struct line_chart *chart, struct box box)
{
    for (size_t s = 0; s < chart->series_count; s++) {
        const struct series *series = &chart->series[s];
        for (size_t p = 1; series->line && p < series->count; p++) {
            double x0 = axis_px(&chart->x, series->points[p - 1].x);
            double y0 = axis_px(&chart->y, series->points[p - 1].y);
            double x1 = axis_px(&chart->x, series->points[p].x);
            double y1 = axis_px(&chart->y, series->points[p].y);
            double left = fmax(x0, box.x);
            double right = fmin(x1, box.x + box.width);
            double enters = x1 > x0 ? y0 + (y1 - y0) * (left - x0) / (x1 - x0) : y0;
            double leaves = x1 > x0 ? y0 + (y1 - y0) * (right - x0) / (x1 - x0) : y1;
            if (left <= right && fmax(enters, leaves) > box.y &&
                fmin(enters, leaves) < box.y + box.height) {
                return true;
            }
        }
    }
    return false;
}

/* Writes `text` from (x, y) if that place is free; a curve may cross it only `if_need_be`. */
static bool try_label(struct figure *figure, struct room *room, double x, double y,
                      const char *text, bool if_need_be)
{
    struct box box = {x, y - 7, text_width(text), 14};
    bool free = room->count < OBSTACLES_MAX && box.x >= room->plot.x + 2 &&
                box.x + box.width <= FIGURE_WIDTH - 2 && box.y >= room->plot.y - 8 &&
                box.y + box.height <= room->plot.y + room->plot.height;
    for (size_t i = 0; i < room->count && free; i++) {
        free = !overlap(box, room->obstacles[i]);
    }
    free = free && (if_need_be || !is_crossed(room->chart, box));
    if (free) {
        svg_text(figure, x, y, 0, text);
        occupy(room, box);
    }
    return free;
}

static void label_point(struct figure *figure, struct room *room, double x, double y,
                        const char *label)
{
    const char *text = shortened(figure->document, label, 36);
    double width = text_width(text);
    const double places[][2] = {{11, 0}, {-width - 11, 0},  {8, -13},          {-width - 8, 14},
                                {8, 14}, {-width - 8, -13}, {-width / 2, -18}, {-width / 2, 18}};
    for (size_t step = 0; step < 2 * COUNT_OF(places); step++) {
        const double *place = places[step % COUNT_OF(places)];
        if (try_label(figure, room, x + place[0], y + place[1], text, step >= COUNT_OF(places))) {
            return;
        }
    }
}

/* Starts under the labels of earlier rules, which are the obstacles from `first_label` on. */
static double rule_top(const struct room *room, size_t first_label, double x)
{
    double top = room->plot.y;
    for (size_t i = first_label; i < room->count; i++) {
        struct box box = room->obstacles[i];
        if (box.width > 1 && box.x - 2 <= x && x <= box.x + box.width + 2) {
            top = fmax(top, box.y + box.height + 2);
        }
    }
    return top;
}

static void draw_rule(struct figure *figure, struct room *room, const struct line_chart *chart,
                      const struct rule *rule, size_t first_label)
{
    enum {
        PLACES = 12
    };
    struct box plot = room->plot;
    struct pen pen = {GREY, 1, *rule->label != '\0'};
    const char *text = shortened(figure->document, rule->label, 56);
    double width = text_width(text);
    double at = axis_px(rule->vertical ? &chart->x : &chart->y, rule->value);
    double top = rule_top(room, first_label, at);
    if (rule->vertical) {
        svg_line(figure, at, top, at, plot.y + plot.height, pen, rule->label);
        occupy(room, (struct box){at, top, 1, plot.y + plot.height - top});
    } else {
        svg_line(figure, plot.x, at, plot.x + plot.width, at, pen, rule->label);
    }
    /* A label says what holds from its rule on, so the other side is the last resort. */
    for (int step = 0; step < 3 * PLACES; step++) {
        bool other_side = step >= 2 * PLACES;
        double along = step % PLACES;
        double x = rule->vertical ? at + (other_side ? -width - 5 : 5)
                                  : plot.x + plot.width - width - 4 - along * 50;
        double y = rule->vertical ? top + 8 + along * LINE_HEIGHT : at + (other_side ? 10 : -9);
        if (try_label(figure, room, x, y, text, step >= PLACES)) {
            return;
        }
    }
}

static int by_x(const void *a, const void *b)
{
    const struct point *first = a;
    const struct point *second = b;
    if (first->x != second->x) {
        return first->x < second->x ? -1 : 1;
    }
    return (first->y < second->y) - (first->y > second->y);
}

static void draw_line(struct figure *figure, const struct line_chart *chart, struct series *series)
{
    qsort(series->points, series->count, sizeof *series->points, by_x);
    text_add(&figure->body, "<path fill=\"none\" stroke-linejoin=\"round\" d=\"");
    for (size_t p = 0; p < series->count; p++) {
        text_printf(&figure->body, "%c%.1f %.1f", p == 0 ? 'M' : 'L',
                    axis_px(&chart->x, series->points[p].x),
                    axis_px(&chart->y, series->points[p].y));
    }
    text_add(&figure->body, "\"");
    svg_pen(figure, (struct pen){series->colour, series->dashed ? 1.3 : 1.8, series->dashed});
    svg_close(figure, "path", series->name);
}

static void draw_point(struct figure *figure, struct room *room, const struct line_chart *chart,
                       const struct series *series, const struct point *point)
{
    struct document *document = chart->document;
    double x = axis_px(&chart->x, point->x);
    double y = axis_px(&chart->y, point->y);
    const char *hover = point->hover;
    if (!hover) {
        hover = joined(document, series->name, ": ",
                       phrase(document, "%s at %s", show(point->y, chart->y.unit).text,
                              show(point->x, chart->x.unit).text));
    }
    if (point->high > point->low) {
        struct pen pen = {series->colour, 1.2, false};
        double low = axis_px(&chart->y, point->low);
        double high = axis_px(&chart->y, point->high);
        svg_line(figure, x, low, x, high, pen, "");
        svg_line(figure, x - 4, low, x + 4, low, pen, "");
        svg_line(figure, x - 4, high, x + 4, high, pen, "");
        occupy(room, (struct box){x - 4, fmin(low, high), 8, fabs(high - low)});
        hover = phrase(document, "%s; 95%% interval %s to %s", hover,
                       show(point->low, chart->y.unit).text, show(point->high, chart->y.unit).text);
    }
    if (series->shape == SHAPE_NONE) {
        /* Unseen, but it shows the value under the pointer. */
        text_printf(&figure->body, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"5\" opacity=\"0\"", x, y);
        svg_close(figure, "circle", hover);
        return;
    }
    svg_marker(figure, x, y, point->ringed ? SHAPE_RING : SHAPE_NONE, INK, "");
    svg_marker(figure, x, y, series->shape, series->colour, hover);
    occupy(room, (struct box){x - 5, y - 5, 10, 10});
}

static void draw_lines(struct figure *figure, struct room *room, struct line_chart *chart,
                       bool dashed)
{
    for (size_t s = 0; s < chart->series_count; s++) {
        struct series *series = &chart->series[s];
        if (series->count == 0 || series->dashed != dashed) {
            continue;
        }
        if (series->line) {
            draw_line(figure, chart, series);
        }
        for (size_t p = 0; p < series->count; p++) {
            draw_point(figure, room, chart, series, &series->points[p]);
        }
    }
}

static void draw_labels(struct figure *figure, struct room *room, const struct line_chart *chart)
{
    size_t first_label = room->count;
    for (size_t r = 0; r < chart->rule_count; r++) {
        draw_rule(figure, room, chart, &chart->rules[r], first_label);
    }
    for (size_t s = 0; s < chart->series_count; s++) {
        for (size_t p = 0; p < chart->series[s].count; p++) {
            const struct point *point = &chart->series[s].points[p];
            if (point->label) {
                label_point(figure, room, axis_px(&chart->x, point->x),
                            axis_px(&chart->y, point->y), point->label);
            }
        }
    }
}

void lines_write(struct line_chart *chart, const char *stem, const char *caption)
{
    struct legend legend = {0};
    size_t point_count = 0;
    for (size_t s = 0; s < chart->series_count; s++) {
        const struct series *series = &chart->series[s];
        point_count += series->count;
        if (series->count > 0 && !series->unlisted) {
            legend_add(&legend, (struct legend_entry){series->name, series->colour, series->shape,
                                                      series->line, series->dashed});
        }
    }
    for (size_t i = 0; i < chart->legend.count; i++) {
        legend_add(&legend, chart->legend.entries[i]);
    }
    struct room *room = document_alloc(chart->document, 1, sizeof *room);
    if (point_count == 0 || !room) {
        return;
    }
    struct figure figure = {
        .document = chart->document, .height = FIGURE_MARGIN, .note = chart->note};
    if (chart->heading && *chart->heading) {
        svg_text(&figure, 70, figure.height + LINE_HEIGHT / 2, TEXT_BOLD,
                 shortened(chart->document, chart->heading, 80));
        figure.height += LINE_HEIGHT + 4;
    }
    draw_legend(&figure, &legend, 70);
    double top = figure.height + 6;
    double bottom = top + (chart->plot_height > 0 ? chart->plot_height : PLOT_HEIGHT);
    axis_fit(chart->document, &chart->y, bottom, top);
    double left = fmax(FIGURE_MARGIN + 31 + axis_label_width(&chart->y), 70);
    double right = FIGURE_WIDTH - FIGURE_MARGIN - 20;
    axis_fit(chart->document, &chart->x, left, right);
    draw_x_axis(&figure, &chart->x, top, bottom);
    draw_y_axis(&figure, &chart->y, left, right);
    room->chart = chart;
    room->plot = (struct box){left, top, right - left, bottom - top};
    draw_lines(&figure, room, chart, false);
    draw_lines(&figure, room, chart, true);
    draw_labels(&figure, room, chart);
    figure_write(&figure, stem, caption);
}
