/* --explain: runs each op again with one more piece of reality each time, and takes differences. */
#include "study/run/study.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EXPLAINED_MAX 100

enum rung {
    RUNG_SCHEDULE,
    RUNG_TOPOLOGY,
    RUNG_ROUTING,
    RUNG_CONGESTION,
    RUNG_INTERFERENCE, /* the real run */
    RUNGS,
};

static const struct {
    const char *name, *adds;
} causes[RUNGS] = {
    {"schedule", "headers, launch, work on the GPU, the node's own links and waits between steps"},
    {"topology", "the real fabric's capacity and path lengths, with traffic spread evenly"},
    {"routing", "flows that collide on a path while others have room"},
    {"congestion", "finite buffers, flow control and congestion control"},
    {"interference", "the other ops and the faults"},
};

struct ladder {
    struct study *study;
    struct fabric *flat;
    uint32_t flat_switch;
    struct network_spec spread;
    bool *only; /* by item; as many again follow, for those that have been tried */
};

/* A rung that adds nothing takes its time from the next. */
static bool same_as_next(const struct study *study, enum rung rung)
{
    const struct scenario *scenario = study->scenario;
    if (rung == RUNG_CONGESTION) {
        return study->workload->count == 1 && !scenario->faults.count;
    }
    return rung == RUNG_TOPOLOGY && scenario->network.routing == ROUTING_SPRAY;
}

double study_explain_effort(const struct study *study)
{
    double effort = 0;
    for (uint32_t i = 0; i < study->workload->count; i++) {
        const struct plan *plan = &study->workload->plans[i];
        for (enum rung rung = 0; plan->comparison.present && rung < RUNG_INTERFERENCE; rung++) {
            effort += same_as_next(study, rung) ? 0 : study_effort_of(study, plan);
        }
    }
    return effort;
}

/* `time_s` is NAN if the op does not complete on this rung. */
static bool climb(const struct ladder *ladder, const struct plan *plan, enum rung rung,
                  double *time_s, struct error *error)
{
    struct runner_setup setup = study_setup(ladder->study);
    setup.only = ladder->only;
    setup.from_zero = true;
    setup.engine.fault_count = 0;
    setup.engine.time_limit_ps = KEY_UNSET;
    setup.engine.endless_buffers = rung < RUNG_CONGESTION;
    if (rung < RUNG_ROUTING) {
        setup.engine.network = &ladder->spread;
    }
    if (rung == RUNG_SCHEDULE) {
        setup.engine.fabric = ladder->flat;
        setup.lone_switch = &ladder->flat_switch;
    }
    struct runner *runner =
        study_trial(ladder->study, &setup, study_effort_of(ladder->study, plan), error);
    if (!runner) {
        return false;
    }
    const struct job *job = &runner->jobs[plan->index];
    *time_s = job->progress == JOB_ENDED ? ps_to_s(job->end_ps - job->start_ps) : (double)NAN;
    runner_destroy(runner);
    return true;
}

static const char *schedule_remedy(const json_t *op, double delta_s)
{
    if (json_get_number(op, "codec_s") > delta_s / 2) {
        return "most of it is encoding and decoding, which only a faster codec would remove";
    }
    if (json_get_number(op, "reduction_s") > delta_s / 2) {
        return "most of it is local reduction, which a higher node.reduce_rate would remove";
    }
    return "no fabric removes it, but another algorithm, larger messages or larger packets may";
}

static const char *congestion_remedy(const struct network_spec *network)
{
    if (network->flow_control == FLOW_CONTROL_NONE) {
        return "a larger buffer, or lossless flow_control, would reduce it";
    }
    return strcmp(network->congestion_control.kind->name, "none") == 0
               ? "a larger buffer, or a congestion_control that keeps queues short, would reduce it"
               : "another congestion_control, or other settings for this one, would reduce it";
}

static const char *interference_remedy(const struct study *study)
{
    if (!study->scenario->faults.count) {
        return "running it apart from the other ops, or on links of its own, would remove it";
    }
    return study->workload->count == 1
               ? "it runs alone, so mending the faults would remove it"
               : "mending the faults and running it apart from the other ops would remove it";
}

/* It never advises what the scenario does already. */
static const char *remedy(const struct study *study, const json_t *op, enum rung cause,
                          double delta_s)
{
    const struct network_spec *network = &study->scenario->network;
    bool adapts = network->routing == ROUTING_ADAPTIVE;
    switch (cause) {
    case RUNG_SCHEDULE:
        return schedule_remedy(op, delta_s);
    case RUNG_TOPOLOGY:
        return !adapts && strcmp(study->fabric->topology, "dragonfly") == 0
                   ? "more global links would remove it, and adaptive routing, which also takes "
                     "longer paths, may"
                   : "more capacity in the fabric, or a placement that keeps traffic local, would "
                     "remove it";
    case RUNG_ROUTING:
        return adapts ? "each switch sees only its own queues, so routing: spray would remove it"
                      : "spraying, adaptive routing or more queue_pairs would remove most of it";
    case RUNG_CONGESTION:
        return congestion_remedy(network);
    default:
        return interference_remedy(study);
    }
}

static void add_causes(const struct study *study, const double *times_s, double closed_s,
                       struct json_sink *op)
{
    struct findings out = sink_findings(op);
    double gap_s = times_s[RUNG_INTERFERENCE] - closed_s;
    enum rung main_cause = RUNG_SCHEDULE;
    double main_s = 0;
    for (enum rung rung = 0; rung < RUNGS; rung++) {
        double delta_s = times_s[rung] - (rung ? times_s[rung - 1] : closed_s);
        found_text(&out, label_printf("causes.%u.cause", rung).text, causes[rung].name);
        found_number(&out, label_printf("causes.%u.delta_s", rung).text, delta_s);
        found_text(&out, label_printf("causes.%u.text", rung).text, causes[rung].adds);
        if (delta_s * gap_s > main_s * gap_s) {
            main_cause = rung;
            main_s = delta_s;
        }
    }
    struct text text = {0};
    if (fabs(gap_s) <= 0.005 * closed_s) {
        text_add(&text, "the simulation is within 0.5% of the closed form, so little is left to "
                        "explain");
    } else if (gap_s < 0) {
        text_printf(
            &text,
            "the simulation is %s faster than the closed form, mostly through %s: the "
            "formula charges every step the longest path, and the rate of one of its slowest links",
            format_time(-gap_s).text, causes[main_cause].name);
    } else {
        text_printf(&text, "the main cause of the gap of %s is %s, with %s: %s; %s",
                    format_time(gap_s).text, causes[main_cause].name, format_time(main_s).text,
                    causes[main_cause].adds, remedy(study, op->object, main_cause, main_s));
    }
    sink_take_text(op, "explanation", &text);
}

static bool explain_op(const struct ladder *ladder, const struct plan *plan, struct json_sink *op,
                       struct error *error)
{
    struct study *study = ladder->study;
    double times_s[RUNGS];
    times_s[RUNG_INTERFERENCE] = json_get_number(op->object, "time_s");
    for (enum rung rung = RUNG_INTERFERENCE; rung-- > 0;) {
        times_s[rung] = times_s[rung + 1];
        if (!same_as_next(study, rung) && !climb(ladder, plan, rung, &times_s[rung], error)) {
            return false;
        }
        if (isnan(times_s[rung])) {
            warn(&study->warnings, "--explain: %s did not complete in the run for the cause %s",
                 plan->item->name, causes[rung].name);
            return true;
        }
    }
    add_causes(study, times_s, json_get_number(op->object, "closed_form_s"), op);
    return true;
}

static uint32_t first_wired_switch(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->vertex_count; i++) {
        if (fabric->vertices[i].kind == VERTEX_SWITCH &&
            fabric->first_out[i] < fabric->first_out[i + 1]) {
            return i;
        }
    }
    return NO_INDEX;
}

/* The op with the widest gap, among those that `tried` does not mark; NO_INDEX if none has one. */
static uint32_t widest_gap(const json_t *ops, const bool *tried)
{
    uint32_t widest = NO_INDEX;
    double widest_s = -1;
    for (uint32_t i = 0; i < json_array_size(ops); i++) {
        const json_t *gap = json_object_get(json_array_get(ops, i), "gap_s");
        if (gap && !tried[i] && fabs(json_number_value(gap)) > widest_s) {
            widest = i;
            widest_s = fabs(json_number_value(gap));
        }
    }
    return widest;
}

static bool explain_all(struct ladder *ladder, struct json_sink *result, struct error *error)
{
    struct study *study = ladder->study;
    const json_t *ops = json_object_get(result->object, "ops");
    bool *tried = ladder->only + study->workload->count;
    uint32_t item = widest_gap(ops, tried);
    if (item == NO_INDEX) {
        warn(&study->warnings, "--explain has nothing to explain: it needs a collective, send or "
                               "permutation that completed");
    }
    for (int count = 0; item != NO_INDEX && !study->interrupted; count++) {
        if (count == EXPLAINED_MAX) {
            warn(&study->warnings, "--explain covers only the %d ops with the widest gaps", count);
            break;
        }
        struct json_sink op = {json_array_get(ops, item), result->failed};
        tried[item] = ladder->only[item] = true;
        if (!explain_op(ladder, &study->workload->plans[item], &op, error)) {
            return false;
        }
        ladder->only[item] = false;
        item = widest_gap(ops, tried);
    }
    return true;
}

bool study_explain(struct study *study, struct json_sink *result, struct error *error)
{
    struct ladder ladder = {study, fabric_on_one_switch(study->fabric, error),
                            .spread = study->scenario->network};
    if (!ladder.flat) {
        return false;
    }
    ladder.flat_switch = first_wired_switch(ladder.flat);
    ladder.spread.routing = ROUTING_SPRAY;
    ladder.only = calloc(2 * (size_t)study->workload->count, sizeof *ladder.only);
    bool ok = ladder.only ? explain_all(&ladder, result, error) : FAIL_MEMORY(error);
    free(ladder.only);
    fabric_destroy(ladder.flat);
    return ok;
}
