/* Keys to a figure's series and to its colour ramps. */
#include "report/plot/svg.h"

#include <string.h>

#define SAMPLE_WIDTH 22.0
#define RAMP_STEPS 20
#define RAMP_STEP_WIDTH 5.0

void legend_add(struct legend *legend, struct legend_entry entry)
{
    for (size_t i = 0; i < legend->count; i++) {
        if (strcmp(legend->entries[i].label, entry.label) == 0) {
            return;
        }
    }
    if (*entry.label && legend->count < COUNT_OF(legend->entries)) {
        legend->entries[legend->count++] = entry;
    }
}

void draw_legend(struct figure *figure, const struct legend *legend, double left)
{
    if (legend->count == 0) {
        return;
    }
    double x = left;
    double y = figure->height + LINE_HEIGHT / 2;
    for (size_t i = 0; i < legend->count; i++) {
        const struct legend_entry *entry = &legend->entries[i];
        const char *label = shortened(figure->document, entry->label, 56);
        double width = SAMPLE_WIDTH + 5 + text_width(label);
        if (x > left && x + width > FIGURE_WIDTH - FIGURE_MARGIN) {
            x = left;
            y += LINE_HEIGHT + 3;
        }
        if (entry->line) {
            svg_line(figure, x, y, x + SAMPLE_WIDTH, y,
                     (struct pen){entry->colour, entry->dashed ? 1.4 : 2, entry->dashed}, "");
        }
        svg_marker(figure, x + SAMPLE_WIDTH / 2, y, entry->shape, entry->colour, "");
        svg_text(figure, x + SAMPLE_WIDTH + 5, y, 0, label);
        x += width + 14;
    }
    figure->height = y + LINE_HEIGHT;
}

struct label ramp_colour(enum ramp ramp, double share)
{
    static const double stops[][3][3] = {
        [RAMP_BLUE] = {{222, 233, 243}, {74, 152, 201}, {8, 48, 107}},
        [RAMP_HEAT] = {{253, 212, 140}, {230, 97, 20}, {110, 30, 4}},
    };
    double place = 2 * fmin(fmax(share, 0), 1);
    size_t stop = place > 1;
    unsigned channels[3];
    for (size_t c = 0; c < COUNT_OF(channels); c++) {
        double from = stops[ramp][stop][c];
        channels[c] = (unsigned)(from + (place - (double)stop) * (stops[ramp][stop + 1][c] - from));
    }
    return label_printf("#%02x%02x%02x", channels[0], channels[1], channels[2]);
}

void draw_ramp(struct figure *figure, enum ramp ramp, double left, const char *title,
               const char *low, const char *high)
{
    double y = figure->height + LINE_HEIGHT / 2;
    svg_text(figure, left, y, 0, title);
    double x = left + text_width(title) + 14 + text_width(low);
    svg_text(figure, x - 4, y, TEXT_END | TEXT_GREY, low);
    for (int step = 0; step < RAMP_STEPS; step++) {
        svg_rect(figure, (struct box){x + step * RAMP_STEP_WIDTH, y - 5, RAMP_STEP_WIDTH + 0.5, 10},
                 ramp_colour(ramp, step / (RAMP_STEPS - 1.0)).text, "");
    }
    svg_text(figure, x + RAMP_STEPS * RAMP_STEP_WIDTH + 5, y, TEXT_GREY, high);
}
