/* A sweep as curves over a numeric key: the algorithm frontier and the bandwidth cliff. */
#include "report/figures/figures.h"
#include "report/groups.h"
#include "report/plot/charts.h"

#include <string.h>

/* The other axes tell apart either the curves of one panel, or the panels. */
struct plan {
    const json_t *sweep;
    size_t x_axis;
    unsigned curve_axes, panel_axes;
    size_t curve_count, panel_count;
    const char *metric;
};

/* Numbers the combinations of some axes. */
static size_t combination_of(const json_t *sweep, size_t group, unsigned axes)
{
    size_t number = 0;
    for (size_t a = 0; a < axis_count(sweep); a++) {
        number =
            axes >> a & 1 ? number * axis_length(sweep, a) + group_place(sweep, group, a) : number;
    }
    return number;
}

static struct plan plan_curves(const json_t *sweep, size_t x_axis)
{
    struct plan plan = {sweep, x_axis, 0, 0, 1, 1, plotted_metric(sweep)};
    /* Choices first, since they are what a reader compares. */
    for (size_t turn = 0; turn < 2 * axis_count(sweep); turn++) {
        size_t a = turn % axis_count(sweep);
        size_t length = axis_length(sweep, a);
        bool is_choice = field_is(axis_at(sweep, a), "role", "choice");
        if (a == x_axis || length < 2 || is_choice != (turn < axis_count(sweep))) {
            continue;
        }
        if (plan.curve_count == 1 || (plan.curve_count * length <= SERIES_MAX && is_choice)) {
            plan.curve_axes |= 1U << a;
            plan.curve_count *= length;
        } else {
            plan.panel_axes |= 1U << a;
            plan.panel_count = MIN(plan.panel_count * length, 1000000);
        }
    }
    return plan;
}

static struct point point_of(const struct plan *plan, size_t g, const char *metric)
{
    const json_t *sweep = plan->sweep;
    return (struct point){
        .x = axis_number(sweep, plan->x_axis, group_place(sweep, g, plan->x_axis)),
        .y = group_metric(sweep, g, metric, "mean"),
        .low = group_metric(sweep, g, metric, "ci_low"),
        .high = group_metric(sweep, g, metric, "ci_high"),
    };
}

static void add_curve(struct line_chart *chart, const struct plan *plan, const size_t *groups,
                      size_t count, size_t curve)
{
    struct document *document = chart->document;
    const json_t *sweep = plan->sweep;
    const char *name = group_name(document, sweep, groups[0], plan->curve_axes);
    const char *colour = series_colour(curve);
    lines_series(chart, (struct series){*name ? name : "simulated", colour, series_shape(curve),
                                        .line = true});
    for (size_t i = 0; i < count; i++) {
        struct point point = point_of(plan, groups[i], plan->metric);
        point.ringed =
            group_is_best(sweep, groups[i]) && strcmp(plan->metric, plotted_metric(sweep)) == 0;
        lines_point(chart, point);
        if (point.ringed) {
            legend_add(&chart->legend,
                       (struct legend_entry){"best", INK, SHAPE_RING, false, false});
        }
    }
    const json_t *ops = field(group_result(sweep, groups[0]), "ops");
    if (strcmp(plan->metric, "time_s") != 0 || json_array_size(ops) > 1) {
        return;
    }
    lines_series(chart, (struct series){joined(document, name, ", ", "closed form"), colour,
                                        .line = true, .dashed = true, .unlisted = true});
    for (size_t i = 0; i < count; i++) {
        struct point point = point_of(plan, groups[i], "closed_form_s");
        lines_point(chart, (struct point){.x = point.x, .y = point.y});
        if (!isnan(point.y)) {
            legend_add(&chart->legend,
                       (struct legend_entry){"closed form", plan->curve_count > 1 ? GREY : colour,
                                             SHAPE_NONE, true, true});
        }
    }
}

/* Whether a group has every value of `where`. */
static bool is_within(const json_t *group, const json_t *where)
{
    for (struct member member = {0}; next_member(where, &member);) {
        if (!json_equal(member.value, json_object_get(field(group, "set"), member.key))) {
            return false;
        }
    }
    return true;
}

static void add_rules(struct line_chart *chart, const struct plan *plan, size_t group)
{
    struct document *document = chart->document;
    const json_t *sweep = plan->sweep;
    FOR_EACH (crossover, i, field(sweep, "crossovers")) {
        if (field_is(crossover, "key", field_text(axis_at(sweep, plan->x_axis), "key")) &&
            is_within(group_at(sweep, group), field(crossover, "where")) && chart->rule_count < 8) {
            lines_rule(chart,
                       (struct rule){true, field_number(crossover, "size_bytes"),
                                     phrase(document, "%s from %s",
                                            set_phrase(document, sweep, field(crossover, "to")),
                                            show_roughly(crossover, "size_bytes").text)});
        }
    }
    const json_t *ops = field(group_result(sweep, group), "ops");
    const json_t *op = json_array_get(ops, 0);
    bool timed = strcmp(plan->metric, "time_s") == 0 || strcmp(plan->metric, "exposed_s") == 0;
    if (timed && json_array_size(ops) == 1 && !field(op, "repeat") &&
        strcmp(axis_name(sweep, plan->x_axis), "deadline") != 0) {
        lines_rule(chart, (struct rule){
                              false, field_number(op, "deadline_s"),
                              phrase(document, "deadline, %s", show_field(op, "deadline_s").text)});
    }
}

static const char *x_title(const json_t *sweep, size_t axis)
{
    const char *name = axis_name(sweep, axis);
    return is_size_axis(sweep, axis)       ? "message size"
           : strcmp(name, "off_node") == 0 ? "traffic that leaves the node"
                                           : name;
}

static const char *y_title(struct document *document, const char *metric)
{
    return strcmp(metric, "busbw_Bps") == 0   ? "bus bandwidth"
           : strcmp(metric, "algbw_Bps") == 0 ? "algorithm bandwidth"
                                              : metric_title(document, metric);
}

/* Such values are evenly spaced on a logarithmic axis. */
static bool grows_by_factors(const double *values, size_t count)
{
    double least_step = (double)INFINITY;
    double greatest_step = 0;
    for (size_t i = 1; i < count; i++) {
        least_step = fmin(least_step, fabs(values[i] - values[i - 1]));
        greatest_step = fmax(greatest_step, fabs(values[i] - values[i - 1]));
    }
    return greatest_step > 1.9 * least_step;
}

static void draw_panel(struct document *document, const struct plan *plan, size_t panel)
{
    const json_t *sweep = plan->sweep;
    size_t length = MIN(axis_length(sweep, plan->x_axis), AXIS_MAX_TICKS + 1);
    double ticks[AXIS_MAX_TICKS + 1];
    for (size_t i = 0; i < length; i++) {
        ticks[i] = axis_number(sweep, plan->x_axis, i);
    }
    bool geometric = grows_by_factors(ticks, length);
    enum unit unit = unit_of_key(plan->metric);
    struct line_chart chart = {
        .document = document,
        .x = {.title = x_title(sweep, plan->x_axis),
              .unit = axis_unit(sweep, plan->x_axis),
              .must_be_log = geometric,
              .own_ticks = ticks,
              .own_tick_count = length},
        .y = {.title = y_title(document, plan->metric),
              .unit = unit,
              .may_be_log = geometric && unit == UNIT_TIME},
    };
    size_t groups[SERIES_MAX][CURVE_POINTS_MAX] = {0};
    size_t counts[SERIES_MAX] = {0};
    size_t stride = axis_length(sweep, plan->x_axis) / CURVE_POINTS_MAX + 1;
    for (size_t g = 0; g < group_count(sweep); g++) {
        size_t curve = combination_of(sweep, g, plan->curve_axes);
        if (combination_of(sweep, g, plan->panel_axes) == panel && curve < SERIES_MAX &&
            group_place(sweep, g, plan->x_axis) % stride == 0 && counts[curve] < CURVE_POINTS_MAX) {
            groups[curve][counts[curve]++] = g;
        }
    }
    if (counts[0] == 0) {
        return;
    }
    for (size_t curve = 0; curve < SERIES_MAX && counts[curve] > 0; curve++) {
        add_curve(&chart, plan, groups[curve], counts[curve], curve);
    }
    add_rules(&chart, plan, groups[0][0]);
    chart.heading = group_name(document, sweep, groups[0][0], plan->panel_axes);
    bool frontier = is_size_axis(sweep, plan->x_axis) && plan->curve_count > 1;
    lines_write(
        &chart,
        unit == UNIT_BYTE_RATE ? "bandwidth"
        : frontier             ? "frontier"
                               : "curves",
        phrase(document, "The %s against %s%s.%s%s", chart.y.title, chart.x.title,
               around(document, ", for ", chart.heading, ""),
               seed_count(sweep) > 1 ? " Error bars are 95% confidence intervals over the seeds."
                                     : "",
               plan->curve_count > SERIES_MAX ? " Only the first eight curves are drawn." : ""));
}

void draw_curves(struct document *document, const json_t *sweep, size_t x_axis)
{
    struct plan plan = plan_curves(sweep, x_axis);
    for (size_t panel = 0; panel < MIN(plan.panel_count, FIGURES_MAX); panel++) {
        draw_panel(document, &plan, panel);
    }
    if (plan.panel_count > FIGURES_MAX) {
        write_paragraph(document, TONE_QUIET,
                        phrase(document, "These are the first %d of %zu such figures.", FIGURES_MAX,
                               plan.panel_count));
    }
    bool is_cliff = strcmp(axis_name(sweep, x_axis), "off_node") == 0;
    if ((is_cliff || is_size_axis(sweep, x_axis)) && plan.panel_count == 1 &&
        unit_of_key(plan.metric) == UNIT_TIME) {
        plan.metric = is_cliff ? "algbw_Bps" : "busbw_Bps";
        draw_panel(document, &plan, 0);
    }
}
