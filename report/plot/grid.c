/* A value for each row and column, as a colour: heatmaps over time, and grids of two keys. */
#include "report/plot/charts.h"

bool grid_start(struct grid_chart *chart, size_t row_count, size_t column_count)
{
    struct document *document = chart->document;
    chart->row_count = row_count;
    chart->column_count = column_count;
    chart->row_labels = document_alloc(document, row_count, sizeof *chart->row_labels);
    chart->column_labels = document_alloc(document, column_count, sizeof *chart->column_labels);
    chart->cells = document_alloc(document, row_count * column_count, sizeof *chart->cells);
    if (!chart->row_labels || !chart->column_labels || !chart->cells) {
        return false;
    }
    for (size_t i = 0; i < row_count * column_count; i++) {
        chart->cells[i].value = (double)NAN;
    }
    return row_count > 0 && column_count > 0;
}

struct grid_layout {
    struct axis range; /* of the values */
    struct box first;  /* the top left cell */
    bool over_time;
};

static void draw_cell(struct figure *figure, const struct grid_chart *chart,
                      const struct grid_layout *layout, size_t row, size_t column)
{
    struct document *document = chart->document;
    struct grid_cell cell = chart->cells[row * chart->column_count + column];
    struct box box = layout->first;
    box.x += box.width * (double)column;
    box.y += box.height * (double)row;
    double span = layout->range.high - layout->range.low;
    double share = span > 0 ? (cell.value - layout->range.low) / span : 0;
    struct label value = show(cell.value, chart->unit);
    struct label colour = ramp_colour(chart->ramp, share);
    if (layout->over_time) {
        double time_s = chart->duration_s * (double)column / (double)chart->column_count;
        box = (struct box){box.x, box.y, box.width + 0.4, box.height - 1};
        if (cell.value > 0) {
            svg_rect(figure, box, colour.text,
                     phrase(document, "%s: %s at %s", chart->row_labels[row], value.text,
                            show(time_s, UNIT_TIME).text));
        } else if (isnan(cell.value)) {
            svg_rect(figure, (struct box){box.x, box.y + 6, box.width, 2}, PALE, "not recorded");
        }
        return;
    }
    box = (struct box){box.x + 1, box.y + 1, box.width - 2, box.height - 2};
    const char *text = *value.text ? value.text : "none";
    svg_rect(figure, box, *value.text ? colour.text : "#fff",
             phrase(document, "%s %s, %s %s: %s", chart->row_title, chart->row_labels[row],
                    chart->column_title, chart->column_labels[column], text));
    if (text_width(text) < box.width - 4) {
        svg_text(figure, box.x + box.width / 2, box.y + box.height / 2,
                 TEXT_MIDDLE | (share > 0.5 ? TEXT_WHITE : 0U) | (cell.marked ? TEXT_BOLD : 0U),
                 text);
    }
    if (cell.marked) {
        svg_outline(figure, box, (struct pen){ORANGE, 3, false});
    }
}

static void draw_columns(struct figure *figure, const struct grid_chart *chart, struct box first)
{
    struct document *document = chart->document;
    double bottom = first.y + first.height * (double)chart->row_count;
    size_t stride = (size_t)ceil(56 / first.width);
    size_t room = (size_t)(first.width * (double)stride / 6.6);
    for (size_t c = 0; c < chart->column_count; c += stride) {
        svg_text(figure, first.x + first.width * ((double)c + 0.5), bottom + 12, TEXT_MIDDLE,
                 shortened(document, chart->column_labels[c], room));
    }
    svg_text(figure, first.x + first.width * (double)chart->column_count / 2, bottom + 32,
             TEXT_MIDDLE, shortened(document, chart->column_title, 80));
    figure->height = bottom + 40;
}

void grid_write(struct grid_chart *chart, const char *stem, const char *caption)
{
    struct document *document = chart->document;
    struct grid_layout layout = {.over_time = chart->duration_s > 0};
    double label_width = text_width(shortened(document, chart->row_title, 30));
    for (size_t r = 0; r < chart->row_count; r++) {
        chart->row_labels[r] = shortened(document, chart->row_labels[r], 30);
        label_width = fmax(label_width, text_width(chart->row_labels[r]));
    }
    for (size_t i = 0; i < chart->row_count * chart->column_count; i++) {
        axis_hold(&layout.range, chart->cells[i].value);
    }
    if (!layout.range.has_values || (layout.over_time && !(layout.range.high > 0))) {
        return;
    }
    if (chart->full_value > 0) {
        layout.range.low = 0;
        layout.range.high = chart->full_value;
    }
    struct figure figure = {.document = document, .height = FIGURE_MARGIN};
    double left = FIGURE_MARGIN + label_width + 10;
    double width = FIGURE_WIDTH - FIGURE_MARGIN - 20 - left;
    draw_ramp(&figure, chart->ramp, left, shortened(document, chart->value_title, 40),
              show(layout.range.low, chart->unit).text, show(layout.range.high, chart->unit).text);
    layout.first = (struct box){left, figure.height + 34, width / (double)chart->column_count,
                                layout.over_time ? 15 : 34};
    svg_text(&figure, left - 8, layout.first.y - 9, TEXT_END | TEXT_GREY,
             shortened(document, chart->row_title, 30));
    if (layout.over_time) {
        struct axis time = {.title = "time", .unit = UNIT_TIME, .exact_ends = true};
        axis_hold(&time, chart->duration_s);
        axis_fit(document, &time, left, left + width);
        draw_x_axis(&figure, &time, layout.first.y,
                    layout.first.y + layout.first.height * (double)chart->row_count + 2);
    } else {
        draw_columns(&figure, chart, layout.first);
    }
    for (size_t r = 0; r < chart->row_count; r++) {
        svg_text(&figure, left - 8, layout.first.y + layout.first.height * ((double)r + 0.5),
                 TEXT_END, chart->row_labels[r]);
        for (size_t c = 0; c < chart->column_count; c++) {
            draw_cell(&figure, chart, &layout, r, c);
        }
    }
    figure_write(&figure, stem, caption);
}
