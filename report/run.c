/* A run's document: the verdict, each op beside its closed form, and what the network did. */
#include "report/figures/figures.h"
#include "report/sections.h"
#include "report/table.h"

#include <string.h>

#define PAGE_MAX_OPS 40
#define PAGE_MAX_FLOWS 20
#define VERDICTS_MAX 3

static void write_status(struct document *document, const json_t *result)
{
    if (field_is(result, "status", "completed")) {
        write_paragraph(document, TONE_GOOD,
                        around(document, "Completed in ", show_field(result, "time_s").text, "."));
        return;
    }
    write_paragraph(document, TONE_BAD,
                    joined(document,
                           phrase(document, "PARTIAL RESULT (%s): the run stopped at %s.",
                                  field_text(result, "status"), show_field(result, "time_s").text),
                           " ", sentence(document, field_text(result, "status_text"))));
}

static void write_op_table(struct document *document, const json_t *ops)
{
    struct table table = {.document = document};
    table_words(&table, "name");
    table_words(&table, "op");
    table_extra(&table, "size");
    table_extra(&table, "starts");
    table_numbers(&table, "simulated");
    table_numbers(&table, "closed form");
    table_numbers(&table, "difference");
    table_words(&table, "limit");
    table_words(&table, "deadline");
    table_words(&table, "");
    for (size_t i = 0; i < MIN(json_array_size(ops), row_limit(document)); i++) {
        const json_t *op = json_array_get(ops, i);
        bool completed = field_is(op, "status", "completed");
        table_row(&table, false);
        table_field(&table, op, "name");
        table_field(&table, op, "op");
        table_field(&table, op, "size_bytes");
        table_field(&table, op, "start_s");
        table_cell(&table, completed ? show_field(op, "time_s").text : "");
        table_field(&table, op, "closed_form_s");
        table_cell(
            &table,
            completed
                ? show_change(field_number(op, "time_s"), field_number(op, "closed_form_s")).text
                : "");
        table_field(&table, op, "binding");
        table_cell(&table, deadline_word(op));
        table_cell(&table, completed ? "" : field_text(op, "status"));
    }
    table_write(&table);
    write_rest(document, json_array_size(ops), row_limit(document));
}

static void write_refinement(struct document *document, const json_t *refine)
{
    if (!refine) {
        return;
    }
    write_heading(document, "With smaller chunks");
    struct table table = {.document = document};
    table_numbers(&table, "chunk");
    table_numbers(&table, "time");
    table_numbers(&table, "change");
    table_words(&table, "");
    FOR_EACH (run, i, field(refine, "runs")) {
        table_row(&table, false);
        table_field(&table, run, "chunk_bytes");
        table_field(&table, run, "time_s");
        table_cell(&table, i > 0 ? show_change(1 + field_number(run, "change"), 1).text : "");
        table_cell(&table, field_is(run, "status", "completed") ? "" : field_text(run, "status"));
    }
    if (table.row_count > 1) {
        table_write(&table);
    }
    write_paragraph(document, TONE_PLAIN, sentence(document, field_text(refine, "text")));
}

const char *end_phrase(struct document *document, const json_t *end)
{
    return json_is_integer(end) ? phrase(document, "%" JSON_INTEGER_FORMAT, json_integer_value(end))
                                : text_of(end);
}

static void write_flows(struct document *document, const json_t *flows)
{
    if (json_array_size(flows) == 0) {
        return;
    }
    write_heading(document, "Flows");
    struct table table = {.document = document};
    table_words(&table, "op");
    static const char *const titles[] = {"from", "to", "size", "starts", "takes", "rate"};
    for (size_t c = 0; c < COUNT_OF(titles); c++) {
        table_numbers(&table, titles[c]);
    }
    size_t limit = is_page(document) ? PAGE_MAX_FLOWS : SIZE_MAX;
    for (size_t i = 0; i < MIN(json_array_size(flows), limit); i++) {
        const json_t *flow = json_array_get(flows, i);
        table_row(&table, false);
        table_field(&table, flow, "op");
        table_cell(&table, end_phrase(document, field(flow, "src")));
        table_cell(&table, end_phrase(document, field(flow, "dst")));
        table_field(&table, flow, "size_bytes");
        table_field(&table, flow, "start_s");
        table_cell(&table, field(flow, "time_s") ? show_field(flow, "time_s").text : "undelivered");
        table_cell(&table, show(field_number(flow, "size_bytes") / field_number(flow, "time_s"),
                                UNIT_BIT_RATE)
                               .text);
    }
    table_write(&table);
    write_rest(document, json_array_size(flows), limit);
}

/* An op's time, closed form, limit and deadline in a sentence or two. */
static const char *op_verdict(struct document *document, const json_t *op)
{
    const char *name = field_text(op, "name");
    if (!field_is(op, "status", "completed")) {
        return joined(document, phrase(document, "%s did not complete.", name), " ",
                      sentence(document, field_text(op, "waiting_for")));
    }
    const char *text = phrase(document, "%s took %s", name, show_field(op, "time_s").text);
    const char *step = step_phrase(document, op);
    if (*step && !(field_number(op, "repeat") > 1)) {
        text = phrase(document, "%s took %s", name, step);
        step = "";
    }
    text = joined(document, text, "; ", trace_exposure_phrase(document, op));
    if (!field(op, "closed_form_s") && field_number(op, "completion.count") > 1) {
        text = phrase(document, "%s; half of its %s took at most %s, and 99%% at most %s", text,
                      counted(document, op, "completion.count", "flow"),
                      show(field_number(op, "completion.time_s.p50"), UNIT_TIME).text,
                      show(field_number(op, "completion.time_s.p99"), UNIT_TIME).text);
    }
    double ratio = field_number(op, "time_s") / field_number(op, "closed_form_s");
    if (isfinite(ratio)) {
        struct label relation = ratio >= 2 ? label_printf("%s times", show(ratio, UNIT_NUMBER).text)
                                           : label_printf("%.1f%% %s", 100 * fabs(ratio - 1),
                                                          ratio < 1 ? "under" : "over");
        text = phrase(document, "%s, %s its closed form of %s", text, relation.text,
                      show_field(op, "closed_form_s").text);
    }
    text = joined(
        document, phrase(document, "%s.", text), " ",
        sentence(document, around(document, "the limit is ", limit_phrase(document, op), "")));
    text = joined(document, text, " ", around(document, "A step takes ", step, "."));
    text = joined(
        document, text, " ",
        around(document, "The largest part of that is ", costliest_traffic(document, op), "."));
    if (field_is(op, "estimate.verdict", "impossible")) {
        text = phrase(document, "%s Its estimate of %s is under the cut bound, and so impossible.",
                      text, show_field(op, "estimate.time_s").text);
    }
    const json_t *met = field(op, "deadline_met");
    if (json_is_false(met) && field(op, "completion.missed")) {
        text = phrase(document, "%s Its deadline of %s a flow was missed by %s of them.", text,
                      show_field(op, "deadline_s").text,
                      show_field(op, "completion.missed_share").text);
    } else if (json_is_boolean(met)) {
        text = phrase(document, "%s Its deadline of %s was %s.", text,
                      show_field(op, "deadline_s").text, json_is_true(met) ? "met" : "missed");
    }
    return text;
}

static void write_verdict(struct document *document, const json_t *result)
{
    const json_t *ops = field(result, "ops");
    if (json_array_size(ops) != 1 || !field_is(result, "status", "completed")) {
        write_status(document, result);
    }
    /* Of many ops, those that went wrong and the longest. */
    const json_t *longest = json_array_get(ops, 0);
    FOR_EACH (op, i, ops) {
        longest = field_number(op, "time_s") > field_number(longest, "time_s") ? op : longest;
    }
    size_t written = 0;
    FOR_EACH (op, i, ops) {
        const json_t *met = field(op, "deadline_met");
        bool bad = json_is_false(met) || !field_is(op, "status", "completed");
        if (field(op, "waiting_for") &&
            strstr(field_text(result, "status_text"), field_text(op, "waiting_for"))) {
            continue;
        }
        if (op == longest ||
            ((bad || json_array_size(ops) <= VERDICTS_MAX) && written++ < VERDICTS_MAX)) {
            write_paragraph(document, bad ? TONE_BAD : TONE_GOOD, op_verdict(document, op));
        }
    }
}

void write_run(struct document *document, const json_t *result)
{
    const json_t *ops = field(result, "ops");
    write_title(document, scenario_title(result, "Run"));
    if (is_page(document)) {
        write_verdict(document, result);
        write_setting(document, result);
        write_facts(document, "warning", field(result, "warnings"));
        write_heading(document, "The workload");
        draw_comparison(document, ops);
        draw_steps(document, result);
    } else {
        write_setting(document, result);
        write_status(document, result);
    }
    if (json_array_size(ops) > 1) {
        write_op_table(document, ops);
    }
    FOR_EACH (op, i, ops) {
        if (!is_page(document) || i < PAGE_MAX_OPS) {
            write_op(document, op);
        }
    }
    if (is_page(document)) {
        draw_completion(document, result);
        draw_timeline(document, result);
    }
    write_jobs(document, field(result, "jobs"));
    write_network(document, result);
    write_refinement(document, field(result, "refine"));
    write_flows(document, field(result, "flows"));
}
