/* How a sweep's page ends: the choice that it supports, and the risks that remain. */
#include "report/groups.h"
#include "report/sections.h"

#include <string.h>

#define CHOICES_MAX 12
#define TIED_MAX 6
#define RISKS_MAX 16
/* Chunks may move a result by about this much, so a smaller lead proves little. */
#define NARROW_LEAD 0.05

struct risks {
    struct document *document;
    size_t count;
    const char *texts[RISKS_MAX];
};

static void add_risk(struct risks *risks, const char *text)
{
    text = sentence(risks->document, text);
    for (size_t i = 0; i < risks->count; i++) {
        if (strcmp(risks->texts[i], text) == 0) {
            return;
        }
    }
    if (*text && risks->count < RISKS_MAX) {
        risks->texts[risks->count++] = text;
    }
}

static void add_risks_of_result(struct risks *risks, const json_t *sweep, const json_t *result)
{
    if (field_number(result, "network.pauses") > 0) {
        add_risk(risks, "there are pauses, which would also hold back other traffic");
    }
    if (field_number(result, "network.drops") > 0) {
        add_risk(risks, "packets are dropped, so the time depends on the recovery settings");
    }
    bool has_luck = field_is(result, "scenario.fabric.placement", "random") ||
                    (field_is(result, "scenario.network.routing", "ecmp") &&
                     field_number(result, "fabric.switches") > 1);
    if (has_luck && seed_count(sweep) == 1) {
        add_risk(risks,
                 "each point ran with one seed, and the luck of path hashing or placement can "
                 "move a result by tens of percent; run.seeds measures that");
    }
    FOR_EACH (op, i, field(result, "ops")) {
        FOR_EACH (assumption, a, field(op, "assumptions")) {
            add_risk(risks,
                     around(risks->document, "it is assumed that ", text_of(assumption), ""));
        }
        if (field_is(op, "binding", "congestion")) {
            add_risk(risks, "congestion is the limit, so the time is sensitive to routing, "
                            "buffers and other jobs");
        }
    }
    if (json_array_size(field(result, "scenario.faults")) == 0) {
        add_risk(risks, "no fault was simulated, and no traffic beyond the stated workload");
    }
}

static bool is_narrowly_behind(const json_t *sweep, size_t group, size_t leader)
{
    const char *metric = field_text(sweep, "metric");
    double best = group_metric(sweep, leader, metric, "mean");
    return fabs(group_metric(sweep, group, metric, "mean") - best) <= NARROW_LEAD * best;
}

static void add_risks_of_comparison(struct risks *risks, const json_t *sweep,
                                    const json_t *comparison, size_t leader)
{
    const json_t *met = field(group_at(sweep, leader), "deadline_met");
    if (json_is_false(met)) {
        add_risk(risks, "even the leading choice misses a deadline");
    }
    if (json_array_size(field(comparison, "tied")) > 1) {
        add_risk(
            risks,
            seed_count(sweep) > 1
                ? "the leading choices cannot be told apart, and more seeds may change their order"
                : "the leading choices tie, and other grounds than cost may favour another");
        return;
    }
    const char *metric = field_text(sweep, "metric");
    FOR_EACH (entry, i, unit_of_key(metric) == UNIT_DOLLARS ? NULL : field(comparison, "groups")) {
        size_t g = index_of(entry);
        if (g != leader && field_true(group_at(sweep, g), "feasible") &&
            is_narrowly_behind(sweep, g, leader)) {
            add_risk(risks, "a rival is within 5%, a margin that real hardware may not keep");
        }
    }
}

static double cost_of(const json_t *sweep, size_t group)
{
    return group_metric(sweep, group, "cost_usd", "mean");
}

/* The leader, or those tied with it. Advice keeps the cheapest of those that are close to it, since
 * with few seeds a far worse choice may tie. */
static const char *choice_phrase(struct document *document, const json_t *sweep,
                                 const json_t *comparison, bool as_advice)
{
    size_t leader = index_of(field(comparison, "leader"));
    if (leader == SIZE_MAX) {
        return "";
    }
    size_t picked[TIED_MAX + 1];
    size_t count = 0;
    FOR_EACH (entry, i, field(comparison, "tied")) {
        size_t g = index_of(entry);
        double more_usd = as_advice && count ? cost_of(sweep, g) - cost_of(sweep, picked[0]) : 0;
        if (json_is_false(field(group_at(sweep, g), "feasible")) || more_usd > 0 ||
            (as_advice && !is_narrowly_behind(sweep, g, leader))) {
            continue;
        }
        count = more_usd < 0 ? 0 : MIN(count, TIED_MAX);
        picked[count++] = g;
    }
    if (count < 2) {
        return group_name(document, sweep, count ? picked[0] : leader, choice_axes(sweep));
    }
    const char *text = "";
    for (size_t i = 0; i < MIN(count, TIED_MAX); i++) {
        const char *name = group_name(document, sweep, picked[i], choice_axes(sweep));
        text = joined(document, text, " or ",
                      strchr(name, ',') ? around(document, "(", name, ")") : name);
    }
    return joined(document, text, " or ", count > TIED_MAX ? "others" : "");
}

/* Neighbouring sets of conditions that share a choice share a line. */
void write_choices(struct document *document, const json_t *sweep, bool as_advice)
{
    const json_t *comparisons = field(sweep, "comparisons");
    size_t count = json_array_size(comparisons);
    for (size_t first = 0, lines = 0; first < count && lines < CHOICES_MAX; lines++) {
        const char *choice =
            choice_phrase(document, sweep, json_array_get(comparisons, first), as_advice);
        size_t end = first + 1;
        while (end < count &&
               strcmp(choice, choice_phrase(document, sweep, json_array_get(comparisons, end),
                                            as_advice)) == 0) {
            end++;
        }
        const char *from =
            set_phrase(document, sweep, field(json_array_get(comparisons, first), "where"));
        const char *to =
            set_phrase(document, sweep, field(json_array_get(comparisons, end - 1), "where"));
        const char *where = end - first == count
                                ? (count > 1 ? ", under all the conditions tried" : "")
                            : end - first == 1 ? phrase(document, " for %s", from)
                                               : phrase(document, " from %s to %s", from, to);
        const char *text = !*choice
                               ? phrase(document, "No choice completed and met the goal%s.", where)
                           : as_advice ? phrase(document, "Choose %s%s.", choice, where)
                                       : phrase(document, "The best is %s%s.", choice, where);
        write_paragraph(document, *choice ? TONE_GOOD : TONE_BAD, text);
        first = end;
    }
}

void write_recommendation(struct document *document, const json_t *sweep)
{
    struct risks risks = {.document = document};
    FOR_EACH (warning, i, field(sweep, "warnings")) {
        add_risk(&risks, text_of(warning));
    }
    if (!field_is(sweep, "status", "completed")) {
        add_risk(&risks, "some runs did not complete, and were left out of the comparison");
    }
    if (field(sweep, "basis") && json_array_size(field(sweep, "basis.equal")) == 0) {
        add_risk(&risks, field_text(sweep, "basis.text"));
    }
    FOR_EACH (comparison, i, field(sweep, "comparisons")) {
        size_t leader = index_of(field(comparison, "leader"));
        if (leader < group_count(sweep)) {
            if (has_choice(sweep)) {
                add_risks_of_comparison(&risks, sweep, comparison, leader);
            }
            add_risks_of_result(&risks, sweep, group_result(sweep, leader));
        }
    }
    for (size_t g = 0; g < group_count(sweep); g++) {
        if (field_true(group_result(sweep, g), "chunk.coarse")) {
            add_risk(&risks, "the chunks were coarse for some rows; --refine shows how far that "
                             "moves their results");
        }
    }
    write_heading(document, "Recommendation");
    if (!has_choice(sweep)) {
        write_paragraph(document, TONE_PLAIN,
                        group_count(sweep) < 2
                            ? "Only the seed varies, so there is nothing to choose between."
                            : "Only the conditions vary, so there is nothing to choose between.");
    } else {
        write_choices(document, sweep, true);
    }
    write_subheading(document, risks.count > 0 ? "Risks that remain" : "");
    for (size_t i = 0; i < risks.count; i++) {
        write_paragraph(document, TONE_ITEM, risks.texts[i]);
    }
}
