/* Rows of horizontal bars: comparisons, waterfalls and timelines. */
#include "report/plot/charts.h"

#include <string.h>

#define LABEL_MAX_COLUMNS 38
#define NOTE_MAX_COLUMNS 32

size_t bars_row(struct bar_chart *chart, const char *label, const char *note, bool bold)
{
    struct document *document = chart->document;
    struct bar_row *rows = document_grow(document, chart->rows, chart->row_count, sizeof *rows);
    if (!rows) {
        return SIZE_MAX;
    }
    chart->rows = rows;
    rows[chart->row_count] =
        (struct bar_row){shortened(document, label, LABEL_MAX_COLUMNS),
                         shortened(document, note, NOTE_MAX_COLUMNS), bold, false};
    return chart->row_count++;
}

void bars_heading(struct bar_chart *chart, const char *text)
{
    size_t row = *text ? bars_row(chart, "", "", false) : SIZE_MAX;
    if (row < chart->row_count) {
        chart->rows[row] = (struct bar_row){shortened(chart->document, text, 80), "", true, true};
    }
}

void bars_add(struct bar_chart *chart, struct bar bar)
{
    struct document *document = chart->document;
    if (!isfinite(bar.from) || !isfinite(bar.to) || bar.row >= chart->row_count) {
        return;
    }
    struct bar *bars = document_grow(document, chart->bars, chart->bar_count, sizeof *bars);
    if (!bars) {
        return;
    }
    const char *name = bar.name ? bar.name : "";
    if (!bar.hover) {
        enum unit unit = chart->axis.unit;
        const char *value =
            bar.kind == BAR_INTERVAL
                ? phrase(document, "%s to %s", show(bar.from, unit).text, show(bar.to, unit).text)
                : phrase(document, "%s", show(bar.to - bar.from, unit).text);
        bar.hover =
            joined(document, chart->rows[bar.row].label, ": ", joined(document, name, " ", value));
    }
    chart->bars = bars;
    bars[chart->bar_count++] = bar;
    axis_hold(&chart->axis, bar.to);
    if (bar.from != 0) {
        axis_hold(&chart->axis, bar.from);
    }
    legend_add(&chart->legend, (struct legend_entry){
                                   .label = name,
                                   .colour = bar.colour,
                                   .shape = bar.kind == BAR_SOLID ? SHAPE_BLOCK : bar.shape,
                                   .line = bar.kind == BAR_INTERVAL,
                               });
}

static bool is_dark(const char *colour)
{
    return strcmp(colour, BLUE) == 0 || strcmp(colour, INK) == 0 || strcmp(colour, GREY) == 0 ||
           strcmp(colour, VERMILION) == 0 || strcmp(colour, GREEN) == 0;
}

static void draw_bar(struct figure *figure, const struct bar_chart *chart, const struct bar *bar,
                     double y, double pitch)
{
    double from = axis_px(&chart->axis, bar->from);
    double to = axis_px(&chart->axis, bar->to);
    struct pen pen = {bar->colour, 1.5, false};
    if (bar->kind == BAR_MARKER) {
        /* The two that point sit at the bar's edges, so that equal values all show. */
        double edge = bar->shape == SHAPE_WEDGE ? -0.3 : bar->shape == SHAPE_TRIANGLE ? 0.3 : 0;
        svg_marker(figure, to, y + edge * pitch, bar->shape, bar->colour, bar->hover);
    } else if (bar->kind == BAR_INTERVAL) {
        svg_line(figure, from, y, to, y, pen, bar->hover);
        svg_line(figure, from, y - 4, from, y + 4, pen, "");
        svg_line(figure, to, y - 4, to, y + 4, pen, "");
    } else {
        /* A hairline parts bars that touch. */
        double width = fabs(to - from);
        struct box box = {fmin(from, to), y - pitch * 0.34,
                          width > 3 ? width - 0.6 : fmax(width, 1), pitch * 0.68};
        svg_rect(figure, box, bar->colour, bar->hover);
        if (bar->inside && 0.85 * text_width(bar->inside) + 6 < width) {
            svg_text(figure, box.x + width / 2, y - 0.5,
                     TEXT_MIDDLE | TEXT_SMALL | (is_dark(bar->colour) ? TEXT_WHITE : 0U),
                     bar->inside);
        }
        if (chart->stepped && bar->row + 1 < chart->row_count) {
            svg_line(figure, to, y, to, y + pitch, (struct pen){GREY, 0.8, false}, "");
        }
    }
}

void bars_write(struct bar_chart *chart, const char *stem, const char *caption)
{
    if (chart->bar_count == 0) {
        return;
    }
    double label_width = 0;
    double note_width = 0;
    for (size_t r = 0; r < chart->row_count; r++) {
        double weight = chart->rows[r].bold ? 1.08 : 1;
        label_width = fmax(
            label_width, chart->rows[r].is_heading ? 0 : weight * text_width(chart->rows[r].label));
        note_width = fmax(note_width, weight * text_width(chart->rows[r].note));
    }
    double left = FIGURE_MARGIN + label_width + 10;
    double right = FIGURE_WIDTH - FIGURE_MARGIN - fmax(note_width + 12, 20);
    axis_fit(chart->document, &chart->axis, left, fmax(right, left + 100));

    struct figure figure = {
        .document = chart->document, .height = FIGURE_MARGIN, .note = chart->note};
    draw_legend(&figure, &chart->legend, fmin(left, 160));
    double pitch = chart->row_count > 12 ? 20 : 28;
    double top = figure.height;
    draw_x_axis(&figure, &chart->axis, top, top + pitch * (double)chart->row_count + 4);
    for (size_t r = 0; r < chart->row_count; r++) {
        unsigned weight = chart->rows[r].bold ? TEXT_BOLD : 0U;
        double y = top + pitch * ((double)r + 0.5);
        if (chart->rows[r].is_heading) {
            svg_rect(&figure,
                     (struct box){FIGURE_MARGIN, y - 8, FIGURE_WIDTH - 2 * FIGURE_MARGIN, 17},
                     FAINT, "");
            svg_text(&figure, FIGURE_MARGIN + 5, y, weight, chart->rows[r].label);
            continue;
        }
        svg_text(&figure, left - 8, y, TEXT_END | weight, chart->rows[r].label);
        svg_text(&figure, right + 12, y, weight, chart->rows[r].note);
    }
    for (size_t b = 0; b < chart->bar_count; b++) {
        const struct bar *bar = &chart->bars[b];
        draw_bar(&figure, chart, bar, top + pitch * ((double)bar->row + 0.5), pitch);
    }
    figure_write(&figure, stem, caption);
}
