/* Training steps and traces as stacked bars. */
#include "report/figures/figures.h"
#include "report/groups.h"
#include "report/plot/charts.h"

static void stack(struct bar_chart *chart, struct bar *bar, const char *name, const char *colour,
                  double time_s, double step_s)
{
    if (time_s > 0) {
        *bar = (struct bar){
            bar->row,
            BAR_SOLID,
            bar->to,
            bar->to + time_s,
            .colour = colour,
            .name = name,
            .inside = phrase(chart->document, "%.0f%%", fmin(100 * time_s / step_s, 100))};
        bars_add(chart, *bar);
    }
}

static void add_step(struct bar_chart *chart, const json_t *op, const char *label, bool best)
{
    static const struct {
        const char *kind, *colour;
    } kinds[] = {{"tensor", GREEN}, {"pipeline", PURPLE}, {"data", ORANGE}, {"expert", VERMILION}};
    double step_s = field_number(op, "step_s");
    double steps = repeat_count(op);
    if (!(step_s > 0) || chart->row_count == BARS_MAX) {
        return;
    }
    struct bar bar = {.row = bars_row(chart, label, show(step_s, UNIT_TIME).text, best)};
    stack(chart, &bar, "compute", BLUE, field_number(op, "compute_s") / steps, step_s);
    stack(chart, &bar, "pipeline bubble", PALE, field_number(op, "bubble_s") / steps, step_s);
    FOR_EACH (kind, i, field(op, "parallelism")) {
        for (size_t k = 0; k < COUNT_OF(kinds); k++) {
            if (field_is(kind, "kind", kinds[k].kind)) {
                stack(chart, &bar, phrase(chart->document, "%s traffic", kinds[k].kind),
                      kinds[k].colour, field_number(kind, "exposed_s") / steps, step_s);
            }
        }
    }
}

static void add_trace(struct bar_chart *chart, const json_t *op, const char *label, bool best)
{
    double time_s = field_number(op, "time_s");
    if (!field(op, "trace") || !field_is(op, "status", "completed") ||
        !(field_number(op, "compute_s") > 0) || chart->row_count == BARS_MAX) {
        return;
    }
    struct bar bar = {.row = bars_row(chart, label, show(time_s, UNIT_TIME).text, best)};
    stack(chart, &bar, "compute", BLUE, field_number(op, "compute_s"), time_s);
    stack(chart, &bar, "exposed", ORANGE, field_number(op, "exposed_s"), time_s);
}

typedef void op_adder(struct bar_chart *chart, const json_t *op, const char *label, bool best);

/* Offers each op of a run, or of each group of a sweep. */
static void add_ops(struct bar_chart *chart, const json_t *object, op_adder *add)
{
    struct document *document = chart->document;
    FOR_EACH (op, i, field(object, "ops")) {
        add(chart, op, field_text(op, "name"), false);
    }
    for (size_t g = 0; g < group_count(object); g++) {
        const json_t *ops = field(group_result(object, g), "ops");
        FOR_EACH (op, i, ops) {
            const char *name = json_array_size(ops) > 1 ? field_text(op, "name") : "";
            add(chart, op, joined(document, group_name(document, object, g, ALL_AXES), ": ", name),
                group_is_best(object, g));
        }
    }
}

void draw_steps(struct document *document, const json_t *object)
{
    struct bar_chart chart = {.document = document,
                              .axis = {.title = "time of one step", .unit = UNIT_TIME}};
    const char *seed = seed_count(object) > 1 ? ", under the first seed" : "";
    add_ops(&chart, object, add_step);
    bars_write(&chart, "step",
               phrase(document,
                      "Where a training step's time goes%s. Traffic counts only where compute does "
                      "not hide it.",
                      seed));
    chart = (struct bar_chart){.document = document, .axis = {.title = "time", .unit = UNIT_TIME}};
    add_ops(&chart, object, add_trace);
    bars_write(&chart, "trace",
               phrase(document,
                      "Where a trace's time goes%s: the compute of its busiest rank, and the "
                      "communication and waiting that this does not hide.",
                      seed));
}
