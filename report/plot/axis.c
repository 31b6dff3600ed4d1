/* An axis: from the values that it must hold to round ticks and a title with its unit. */
#include "report/plot/axis.h"

#define LOG_MIN_RATIO 16
#define LOG_PADDING 0.04

void axis_hold(struct axis *axis, double value)
{
    if (isfinite(value)) {
        axis->low = axis->has_values ? fmin(axis->low, value) : value;
        axis->high = axis->has_values ? fmax(axis->high, value) : value;
        axis->has_values = true;
    }
}

struct scale {
    double size;
    const char *name;
};

/* The largest multiple of the unit that `value` holds at least once. */
static struct scale scale_of(enum unit unit, double value)
{
    static const struct scale scales[][5] = {
        [UNIT_NUMBER] = {{1, ""}},
        [UNIT_COUNT] = {{1, ""}},
        [UNIT_TIME] = {{1e-9, "ns"}, {1e-6, "µs"}, {1e-3, "ms"}, {1, "s"}},
        [UNIT_SIZE] = {{1, "B"}, {1e3, "kB"}, {1e6, "MB"}, {1e9, "GB"}, {1e12, "TB"}},
        [UNIT_BYTE_RATE] = {{1e3, "kB/s"}, {1e6, "MB/s"}, {1e9, "GB/s"}, {1e12, "TB/s"}},
        [UNIT_BIT_RATE] = {{125, "kb/s"}, {125e3, "Mb/s"}, {125e6, "Gb/s"}, {125e9, "Tb/s"}},
        [UNIT_SHARE] = {{0.01, "%"}},
        [UNIT_FACTOR] = {{1, "times"}},
        [UNIT_DOLLARS] = {{1, "US$"}, {1e3, "thousand US$"}, {1e6, "million US$"}},
        [UNIT_WATTS] = {{1, "W"}, {1e3, "kW"}, {1e6, "MW"}},
    };
    struct scale scale = {1, ""};
    for (size_t i = 0; i < COUNT_OF(scales[0]) && scales[unit][i].name; i++) {
        scale = i == 0 || value >= scales[unit][i].size ? scales[unit][i] : scale;
    }
    return scale;
}

static struct label show_tick(double number)
{
    return fabs(number) >= 1000 && number == round(number) ? show(number, UNIT_COUNT)
                                                           : label_printf("%.6g", number + 0.0);
}

static void add_tick(struct axis *axis, double value, struct label label)
{
    if (axis->tick_count < AXIS_MAX_TICKS) {
        axis->ticks[axis->tick_count++] = (struct tick){value, label};
    }
}

static void fit_linear(struct document *document, struct axis *axis, double most_steps)
{
    if (!axis->near_values || !(axis->high - axis->low > 1e-4 * fabs(axis->high))) {
        axis_hold(axis, 0);
    }
    axis->high = axis->high > axis->low ? axis->high : axis->low + scale_of(axis->unit, 0).size;
    struct scale scale = scale_of(axis->unit, fmax(axis->high, -axis->low));
    double least_step = (axis->high - axis->low) / scale.size / most_steps;
    least_step = axis->unit == UNIT_COUNT ? fmax(least_step, 1) : least_step;
    double decade = pow(10, floor(log10(least_step)));
    double mantissa = least_step / decade - 1e-9;
    double step = decade * (mantissa <= 1 ? 1 : mantissa <= 2 ? 2 : mantissa <= 5 ? 5 : 10);
    double low = axis->low / scale.size / step;
    double high = axis->high / scale.size / step;
    double first = axis->exact_ends ? ceil(low - 1e-9) : floor(low + 1e-9);
    double last = axis->exact_ends ? floor(high + 1e-9) : ceil(high - 1e-9);
    for (int i = 0; i < AXIS_MAX_TICKS && first + i <= last; i++) {
        add_tick(axis, (first + i) * step * scale.size, show_tick((first + i) * step));
        axis_hold(axis, (first + i) * step * scale.size);
    }
    axis->caption = joined(document, axis->title, " ", around(document, "(", scale.name, ")"));
}

/* A logarithmic axis spans several multiples of its unit, so each tick carries its own. */
static struct label show_with_unit(double value, enum unit unit)
{
    struct scale scale = scale_of(unit, value * (1 + 1e-9));
    switch (unit) {
    case UNIT_SHARE:
        return label_printf("%s%%", show_tick(value * 100).text);
    case UNIT_FACTOR:
    case UNIT_DOLLARS:
        return show(value, unit);
    default:
        return label_printf("%s%s%s", show_tick(value / scale.size).text, *scale.name ? " " : "",
                            scale.name);
    }
}

static void fit_log(struct document *document, struct axis *axis, double most_steps)
{
    static const double mantissas[] = {1, 2, 5};
    double padding = fmax(pow(axis->high / axis->low, LOG_PADDING), 1.1);
    axis->low /= padding;
    axis->high *= padding;
    double base = axis->unit == UNIT_BIT_RATE ? 0.125 : 1;
    double decades = log10(axis->high / axis->low);
    int stride = (int)ceil(decades / most_steps);
    size_t per_decade = decades * 3 <= most_steps + 2 ? COUNT_OF(mantissas) : 1;
    for (int power = (int)floor(log10(axis->low / base)); base * pow(10, power) <= axis->high;
         power++) {
        for (size_t m = 0; m < per_decade && power % stride == 0; m++) {
            double value = base * mantissas[m] * pow(10, power);
            if (value >= axis->low && value <= axis->high) {
                add_tick(axis, value, show_with_unit(value, axis->unit));
            }
        }
    }
    axis->caption = phrase(document, "%s (log scale)", axis->title);
}

static void use_own_ticks(struct axis *axis)
{
    struct axis own = *axis;
    own.tick_count = 0;
    for (size_t i = 0; i < axis->own_tick_count; i++) {
        double value = axis->own_ticks[i];
        struct label label = show(value, axis->unit);
        if (i == AXIS_MAX_TICKS || !(value >= axis->low && value <= axis->high)) {
            return;
        }
        for (size_t j = 0; j < i; j++) {
            double room = fabs(axis_px(axis, value) - axis_px(axis, own.ticks[j].value));
            if (room < (text_width(label.text) + text_width(own.ticks[j].label.text)) / 2 + 8) {
                return;
            }
        }
        add_tick(&own, value, label);
    }
    if (own.tick_count > 1) {
        own.caption = axis->log ? axis->caption : axis->title;
        *axis = own;
    }
}

void axis_fit(struct document *document, struct axis *axis, double from_px, double to_px)
{
    axis->from_px = from_px;
    axis->to_px = to_px;
    double most_steps = fmin(fmax(fabs(to_px - from_px) / (to_px > from_px ? 70 : 32), 2), 9);
    double least_ratio = axis->must_be_log ? 4 : LOG_MIN_RATIO;
    axis->log = (axis->may_be_log || axis->must_be_log) && axis->low > 0 &&
                axis->high >= least_ratio * axis->low;
    (axis->log ? fit_log : fit_linear)(document, axis, most_steps);
    use_own_ticks(axis);
}

double axis_px(const struct axis *axis, double value)
{
    value = fmin(fmax(value, axis->low), axis->high);
    double share = axis->log ? log(value / axis->low) / log(axis->high / axis->low)
                             : (value - axis->low) / (axis->high - axis->low);
    return axis->from_px + share * (axis->to_px - axis->from_px);
}

double axis_label_width(const struct axis *axis)
{
    double width = 0;
    for (size_t i = 0; i < axis->tick_count; i++) {
        width = fmax(width, text_width(axis->ticks[i].label.text));
    }
    return width;
}

void draw_x_axis(struct figure *figure, const struct axis *axis, double top, double bottom)
{
    for (size_t i = 0; i < axis->tick_count; i++) {
        double x = axis_px(axis, axis->ticks[i].value);
        svg_line(figure, x, top, x, bottom, (struct pen){FAINT, 1, false}, "");
        svg_line(figure, x, bottom, x, bottom + 4, (struct pen){GREY, 1, false}, "");
        svg_text(figure, x, bottom + 13, TEXT_MIDDLE | TEXT_GREY, axis->ticks[i].label.text);
    }
    svg_line(figure, axis->from_px, bottom, axis->to_px, bottom, (struct pen){GREY, 1, false}, "");
    svg_text(figure, (axis->from_px + axis->to_px) / 2, bottom + 32, TEXT_MIDDLE,
             shortened(figure->document, axis->caption, 80));
    figure->height = bottom + 40;
}

void draw_y_axis(struct figure *figure, const struct axis *axis, double left, double right)
{
    for (size_t i = 0; i < axis->tick_count; i++) {
        double y = axis_px(axis, axis->ticks[i].value);
        svg_line(figure, left, y, right, y, (struct pen){FAINT, 1, false}, "");
        svg_text(figure, left - 10, y, TEXT_END | TEXT_GREY, axis->ticks[i].label.text);
    }
    svg_line(figure, left, axis->from_px, left, axis->to_px, (struct pen){GREY, 1, false}, "");
    svg_text(
        figure, FIGURE_MARGIN + 6, (axis->from_px + axis->to_px) / 2, TEXT_MIDDLE | TEXT_UPWARD,
        shortened(figure->document, axis->caption, (size_t)((axis->from_px - axis->to_px) / 5.6)));
}
