/* What shows along one axis of a sweep: where the best choice changes with the message size, and
 * how speed grows with the number of GPUs. */
#include "study/sweep/fold.h"
#include "study/sweep/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One of the groups along an axis. */
struct station {
    double position;
    size_t group;
};

static int by_position(const void *left, const void *right)
{
    const struct station *a = left;
    const struct station *b = right;
    if (a->position != b->position) {
        return a->position < b->position ? -1 : 1;
    }
    return a->group < b->group ? -1 : 1;
}

/* The group with the conditions of one and the choices of another. */
static size_t combine(const struct sweep *sweep, size_t conditions_of, size_t choices_of)
{
    size_t group = 0;
    for (size_t i = 0; i < sweep->axis_count; i++) {
        size_t source = sweep->conditions >> i & 1 ? conditions_of : choices_of;
        group = group * sweep->axes[i].count + sweep_place(sweep, source, i);
    }
    return group;
}

static const json_t *comparison_of(const struct fold *fold, size_t group)
{
    const struct sweep *sweep = fold->sweep;
    size_t slice = 0;
    for (size_t i = 0; i < sweep->axis_count; i++) {
        if (sweep->conditions >> i & 1) {
            slice = slice * sweep->axes[i].count + sweep_place(sweep, group, i);
        }
    }
    return json_array_get(json_object_get(fold->result, "comparisons"), slice);
}

/* Where the two leaders' lines meet, from the first station to the second; NAN if they do not. */
static double meeting_point(const struct fold *fold, const char *metric, struct station from,
                            struct station to)
{
    double before = fold_summary(fold, combine(fold->sweep, from.group, to.group), metric).mean -
                    fold_summary(fold, from.group, metric).mean;
    double after = fold_summary(fold, to.group, metric).mean -
                   fold_summary(fold, combine(fold->sweep, to.group, from.group), metric).mean;
    return from.position + (to.position - from.position) * before / (before - after);
}

static bool is_separable(const struct fold *fold, size_t group)
{
    return json_is_true(json_object_get(comparison_of(fold, group), "separable"));
}

static bool add_crossover(const struct fold *fold, size_t axis, struct station below,
                          struct station above)
{
    const struct sweep *sweep = fold->sweep;
    double size_bytes = meeting_point(fold, fold->metric, below, above);
    if (!(size_bytes >= below.position && size_bytes <= above.position)) {
        size_bytes = sqrt(below.position * above.position);
    }
    json_t *entry =
        json_pack("{s:s, s:o, s:o, s:o, s:f, s:f, s:f, s:b}", "key", sweep->axes[axis].key, "where",
                  sweep_set_json(sweep, below.group, sweep->conditions & ~(UINT32_C(1) << axis)),
                  "from", sweep_set_json(sweep, below.group, ~sweep->conditions), "to",
                  sweep_set_json(sweep, above.group, ~sweep->conditions), "below_bytes",
                  below.position, "above_bytes", above.position, "size_bytes", round(size_bytes),
                  "separable", is_separable(fold, below.group) && is_separable(fold, above.group));
    /* Closed forms are straight in the size, so their lines hold outside the two sizes as well. */
    double closed_bytes = meeting_point(fold, "closed_form_s", below, above);
    return append(json_object_get(fold->result, "crossovers"), entry) &&
           (!(closed_bytes > 0 && closed_bytes <= (double)SIZE_MAX_BYTES) ||
            put(entry, "closed_form_size_bytes", json_real(round(closed_bytes))));
}

/* A leader holds its place for as long as it is tied for the lead, so noise makes no crossovers. */
static bool add_crossovers(const struct fold *fold, size_t axis, size_t slice, struct station *line)
{
    const struct sweep *sweep = fold->sweep;
    uint32_t fixed = sweep->conditions & ~(UINT32_C(1) << axis);
    size_t first = sweep_member(sweep, fixed, slice, 0);
    size_t count = 0;
    for (size_t place = 0; place < sweep->axes[axis].count; place++) {
        size_t group = first + sweep_member(sweep, UINT32_C(1) << axis, place, 0);
        const json_t *leader = json_object_get(comparison_of(fold, group), "leader");
        if (json_is_integer(leader)) {
            line[count++] = (struct station){sweep->axes[axis].numbers[place],
                                             (size_t)json_integer_value(leader)};
        }
    }
    qsort(line, count, sizeof *line, by_position);
    bool ok = true;
    for (size_t i = 1; ok && i < count; i++) {
        size_t holder = combine(sweep, line[i].group, line[i - 1].group);
        if (json_is_true(json_object_get(json_array_get(fold->groups, holder), "tied"))) {
            line[i].group = holder;
        } else if (holder != line[i].group) {
            ok = add_crossover(fold, axis, line[i - 1], line[i]);
        }
    }
    return ok;
}

bool fold_crossovers(const struct fold *fold)
{
    const struct sweep *sweep = fold->sweep;
    bool ok = put(fold->result, "crossovers", json_array());
    for (size_t axis = 0; ok && axis < sweep->axis_count; axis++) {
        if (sweep->axes[axis].unit != AXIS_SIZE || !(sweep->conditions >> axis & 1)) {
            continue;
        }
        struct station *line = calloc(sweep->axes[axis].count, sizeof *line);
        size_t slices = sweep_count(sweep, sweep->conditions & ~(UINT32_C(1) << axis));
        ok = line != NULL;
        for (size_t slice = 0; ok && slice < slices; slice++) {
            ok = add_crossovers(fold, axis, slice, line);
        }
        free(line);
    }
    return ok;
}

struct step {
    double gpus, time_s, compute_s, communication_s;
    double work; /* in any unit that is the same along the axis */
};

static struct step step_of(const struct fold *fold, size_t group)
{
    const json_t *result = fold_sample(fold, group);
    struct step step = {
        .gpus = metric_of(result, "gpus"),
        .time_s = fold_summary(fold, group, "time_s").mean,
        .compute_s = fold_summary(fold, group, "compute_s").mean,
        .communication_s = fold_summary(fold, group, "communication_s").mean,
        .work = metric_of(result, "tokens_per_step"),
    };
    if (isnan(step.compute_s)) {
        const json_t *ops = json_object_get(result, "ops");
        step.compute_s = 0;
        for (size_t i = 0; i < json_array_size(ops); i++) {
            const json_t *op = json_array_get(ops, i);
            const char *kind = json_string_value(json_object_get(op, "op"));
            step.compute_s += kind && strcmp(kind, "compute") == 0 ? metric_of(op, "time_s") : 0;
        }
    }
    step.compute_s = MIN(step.compute_s, step.time_s);
    if (isnan(step.communication_s)) {
        step.communication_s = step.time_s - step.compute_s;
    }
    step.work = step.work > 0 ? step.work : step.gpus * step.compute_s;
    return step;
}

static bool add_scaling(const struct fold *fold, size_t axis, const struct station *line,
                        size_t count)
{
    struct step base = step_of(fold, line[0].group);
    double residual = 1 - base.compute_s / base.time_s;
    json_t *entry = json_pack("{s:s, s:o, s:f, s:[]}", "key", fold->sweep->axes[axis].key, "where",
                              sweep_set_json(fold->sweep, line[0].group, ~(UINT32_C(1) << axis)),
                              "residual", residual, "rows");
    bool ok = append(json_object_get(fold->result, "scaling"), entry);
    for (size_t i = 0; ok && i < count; i++) {
        struct step step = step_of(fold, line[i].group);
        double machines = step.gpus / base.gpus;
        double work = step.work / base.work;
        /* The fixed-residual model, in which only the part that computes grows with the work. */
        double step_fraction = (1 - residual) * work / machines + residual;

        ok =
            append(json_object_get(entry, "rows"),
                   json_pack("{s:I, s:I, s:f, s:f, s:f, s:f, s:f, s:f, s:f}", "group",
                             (json_int_t)line[i].group, "gpus", (json_int_t)step.gpus, "time_s",
                             step.time_s, "work", work, "speedup", work * base.time_s / step.time_s,
                             "ideal_speedup", machines, "fixed_residual_speedup",
                             work / step_fraction, "communication_s", step.communication_s,
                             "communication_share", step.communication_s / step.time_s));
    }
    return ok;
}

/* A curve needs something to compute, and another number of GPUs at each value of the axis. */
static bool add_scaling_if_any(const struct fold *fold, size_t axis, size_t slice,
                               struct station *line)
{
    size_t count = 0;
    for (size_t place = 0; place < fold->sweep->axes[axis].count; place++) {
        size_t group = sweep_member(fold->sweep, ~(UINT32_C(1) << axis), slice, place);
        struct step step = step_of(fold, group);
        if (fold_is_complete(fold, group) && step.compute_s > 0 && step.gpus > 0) {
            line[count++] = (struct station){step.gpus, group};
        }
    }
    qsort(line, count, sizeof *line, by_position);
    for (size_t i = 1; i < count; i++) {
        if (line[i].position == line[i - 1].position) {
            return true;
        }
    }
    return count < 2 || add_scaling(fold, axis, line, count);
}

bool fold_scaling(const struct fold *fold)
{
    const struct sweep *sweep = fold->sweep;
    bool ok = put(fold->result, "scaling", json_array());
    for (size_t axis = 0; ok && axis < sweep->axis_count; axis++) {
        struct station *line = calloc(sweep->axes[axis].count, sizeof *line);
        ok = line != NULL;
        for (size_t slice = 0; ok && slice < sweep_count(sweep, ~(UINT32_C(1) << axis)); slice++) {
            ok = add_scaling_if_any(fold, axis, slice, line);
        }
        free(line);
    }
    return ok;
}
