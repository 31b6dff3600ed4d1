/* One op: its simulated time beside the closed form and the bounds, then its details. */
#include "report/figures/figures.h"
#include "report/sections.h"
#include "report/table.h"

#include <string.h>

const char *work_phrase(struct document *document, const json_t *op)
{
    const char *text =
        joined(document, field_text(op, "op"), " of ", show_field(op, "size_bytes").text);
    double ranks = field_number(op, "rank_count");
    if (ranks > 0) {
        text = phrase(document, "%s on %s", text, show_several(ranks, "rank").text);
    }
    double repeat = field_number(op, "repeat");
    return repeat > 1 ? phrase(document, "%s, %s", text, show_several(repeat, "time").text) : text;
}

const char *algorithm_phrase(struct document *document, const json_t *op)
{
    return joined(document, field_text(op, "algorithm"), " ",
                  around(document, "(", field_text(op, "algorithm_detail"), ")"));
}

const char *formula_phrase(struct document *document, const json_t *op)
{
    const char *text = joined(document, show_field(op, "closed_form_s").text, " = ",
                              field_text(op, "closed_form.formula"));
    return joined(document, text, ", with ", field_text(op, "closed_form.inputs"));
}

const char *limit_phrase(struct document *document, const json_t *op)
{
    const char *binding = field_text(op, "binding");
    const char *text = field_text(op, "binding_text");
    bool names_itself = *binding && strncmp(text, binding, strlen(binding)) == 0;
    return names_itself ? text : joined(document, binding, ": ", text);
}

/* The field's value and some words after it, or "" if it is absent. */
static const char *measure(struct document *document, const json_t *op, const char *path,
                           const char *words)
{
    return around(document, "", show_field(op, path).text, words);
}

static const char *difference_phrase(struct document *document, const json_t *op)
{
    double time_s = field_number(op, "time_s");
    double closed_form_s = field_number(op, "closed_form_s");
    if (!(time_s >= 0 && closed_form_s > 0)) {
        return "";
    }
    return phrase(document, "%s%s (%s)", time_s >= closed_form_s ? "+" : "",
                  show(time_s - closed_form_s, UNIT_TIME).text,
                  show_change(time_s, closed_form_s).text);
}

static void write_bounds(struct document *document, const json_t *op)
{
    const char *cut = measure(document, op, "cut_bound_s", " for any routing");
    if (*cut) {
        cut =
            joined(document, cut, " ", around(document, "(cut: ", field_text(op, "cut.name"), ")"));
    }
    if (field_number(op, "link_bound_s") > 0 || field_number(op, "cut_bound_s") > 0) {
        write_fact(document, "bounds",
                   joined(document, cut, "; ",
                          measure(document, op, "link_bound_s", " for the routes taken")));
    }
}

static void write_deadline(struct document *document, const json_t *op)
{
    const json_t *met = field(op, "deadline_met");
    if (!json_is_boolean(met)) {
        return;
    }
    const char *limit = joined(document, json_is_true(met) ? "met" : "MISSED", ": ",
                               measure(document, op, "deadline_s", " allowed"));
    if (field(op, "completion.missed")) {
        write_fact(document, "deadline",
                   phrase(document, "%s; %s of %s late (%s)", limit,
                          show_field(op, "completion.missed").text,
                          show_several(field_number(op, "completion.count"), "flow").text,
                          show_field(op, "completion.missed_share").text));
        return;
    }
    double taken_s = field_number(op, field(op, "exposed_s") ? "exposed_s" : "time_s") /
                     fmax(field_number(op, "repeat"), 1);
    write_fact(document, "deadline",
               joined(document, limit, ", ",
                      around(document, "", show(taken_s, UNIT_TIME).text,
                             field_number(op, "overlap") > 0 ? " exposed" : " taken")));
}

static bool is_unfinished(const json_t *op)
{
    return field_is(op, "status", "unfinished") || field_is(op, "status", "not-started");
}

static void write_progress(struct document *document, const json_t *op)
{
    if (field_is(op, "status", "not-started")) {
        write_fact(document, "NOT STARTED",
                   *field_text(op, "waiting_for") ? field_text(op, "waiting_for")
                                                  : "the run ended first");
    } else if (is_unfinished(op)) {
        write_fact(document, "UNFINISHED",
                   phrase(document, "after %s, with %s delivered", show_field(op, "time_s").text,
                          show_field(op, "delivered_bytes").text));
        write_fact(document, "waits for", field_text(op, "waiting_for"));
    }
}

static void write_comparison(struct document *document, const json_t *op)
{
    write_progress(document, op);
    write_fact(document, "closed form", formula_phrase(document, op));
    if (!is_unfinished(op)) {
        write_fact(document, "difference", difference_phrase(document, op));
        write_fact(document, "bandwidth",
                   joined(document,
                          around(document, "algbw ", show_field(op, "algbw_Bps").text, ""), ", ",
                          around(document, "busbw ", show_field(op, "busbw_Bps").text, "")));
    }
}

static void write_limits(struct document *document, const json_t *op)
{
    if (!is_unfinished(op)) {
        write_bounds(document, op);
    }
    write_fact(document, "limit", limit_phrase(document, op));
    const char *busiest = field_text(op, "busiest_link.text");
    if (!strstr(field_text(op, "binding_text"), busiest)) {
        write_fact(document, "busiest link", busiest);
    }
    write_deadline(document, op);
    write_fact(document, "estimate", field_text(op, "estimate.text"));
}

static void write_exposure(struct document *document, const json_t *op)
{
    if (field_number(op, "overlap") > 0) {
        write_fact(document, "exposed",
                   phrase(document, "%s, with %s hidden behind compute",
                          show_field(op, "exposed_s").text,
                          show(field_number(op, "overlap"), UNIT_SHARE).text));
    }
    if (field_number(op, "compression") > 1) {
        const char *codec = field_number(op, "codec_s") > 0
                                ? measure(document, op, "codec_s", " to encode and decode")
                                : "";
        const char *ratio = phrase(document, "%s:1", show_field(op, "compression").text);
        write_fact(document, "compression", joined(document, ratio, ", with ", codec));
    }
    if (field_number(op, "reduction_s") > 0) {
        write_fact(document, "reduction",
                   joined(document, measure(document, op, "reduction_s", " on the busiest GPU"),
                          "; ", measure(document, op, "network_s", " is the network's alone")));
    }
}

const char *sent_phrase(struct document *document, const json_t *op)
{
    return field_number(op, "sent_bytes") > 0
               ? joined(document, show_field(op, "sent_bytes").text, " in ",
                        counted(document, op, "transfers", "transfer"))
               : "";
}

static void write_bytes(struct document *document, const json_t *op)
{
    static const struct column_of_field routes[] = {{" inside nodes", "nvlink_bytes"},
                                                    {" through NICs", "nic_bytes"},
                                                    {" through GPU memory", "memory_bytes"}};

    const char *parts = "";
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (field_number(op, routes[i].path) > 0) {
            parts = joined(document, parts, ", ",
                           measure(document, op, routes[i].path, routes[i].title));
        }
    }

    write_fact(document, "sent", joined(document, sent_phrase(document, op), "; ", parts));
}

static const char *percentiles_phrase(struct document *document, const json_t *spread,
                                      enum unit unit)
{
    static const struct column_of_field ranks[] = {
        {"p50 ", "p50"}, {"p99 ", "p99"}, {"p99.9 ", "p999"}, {"max ", "max"}};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        struct label value = show(field_number(spread, ranks[i].path), unit);
        text = joined(document, text, ", ", around(document, ranks[i].title, value.text, ""));
    }
    return text;
}

static void write_tail(struct document *document, const json_t *completion)
{
    if (field_number(completion, "count") > 1) {
        write_fact(
            document, "flow times",
            joined(document, percentiles_phrase(document, field(completion, "time_s"), UNIT_TIME),
                   "; ", around(document, "jitter ", show_field(completion, "jitter_s").text, "")));
        write_fact(document, "slowdown",
                   percentiles_phrase(document, field(completion, "slowdown"), UNIT_FACTOR));
    }
}

static void write_tail_by_size(struct document *document, const json_t *classes)
{
    static const struct column_of_field ranks[] = {
        {"p50", "p50"}, {"p99", "p99"}, {"p99.9", "p999"}, {"max", "max"}};
    if (json_array_size(classes) < 2) {
        return;
    }
    for (int pass = 0; pass < 2; pass++) {
        struct table table = {.document = document};
        table_words(&table, pass == 0 ? "time by flow size" : "slowdown by flow size");
        table_numbers(&table, "flows");
        for (size_t r = 0; r < COUNT_OF(ranks); r++) {
            table_numbers(&table, ranks[r].title);
        }
        table_numbers(&table, "jitter");
        FOR_EACH (class, i, classes) {
            const json_t *spread = field(class, pass == 0 ? "time_s" : "slowdown");
            table_row(&table, false);
            table_cell(&table, joined(document, show_field(class, "min_bytes").text, " to ",
                                      show_field(class, "max_bytes").text));
            table_field(&table, class, "count");
            for (size_t r = 0; r < COUNT_OF(ranks); r++) {
                table_cell(&table, show(field_number(spread, ranks[r].path),
                                        pass == 0 ? UNIT_TIME : UNIT_FACTOR)
                                       .text);
            }
            table_cell(&table, pass == 0 ? show_field(class, "jitter_s").text : "");
        }
        table_write(&table);
    }
}

static void write_gap(struct document *document, const json_t *op)
{
    const json_t *causes = field(op, "causes");
    if (json_array_size(causes) == 0) {
        return;
    }
    struct table table = {.document = document};
    table_words(&table, "the gap");
    table_numbers(&table, "adds");
    table_numbers(&table, "time");
    table_words(&table, "");
    double time_s = field_number(op, "closed_form_s");
    table_row(&table, false);
    table_cell(&table, "closed form");
    table_cell(&table, "");
    table_cell(&table, show(time_s, UNIT_TIME).text);
    FOR_EACH (cause, i, causes) {
        double delta_s = field_number(cause, "delta_s");
        time_s += delta_s;
        table_row(&table, false);
        table_field(&table, cause, "cause");
        table_cell(&table,
                   around(document, delta_s > 0 ? "+" : "", show(delta_s, UNIT_TIME).text, ""));
        table_cell(&table, show(time_s, UNIT_TIME).text);
        table_field(&table, cause, "text");
    }
    table_row(&table, false);
    table_cell(&table, "simulated");
    table_cell(&table, "");
    table_field(&table, op, "time_s");
    if (is_page(document)) {
        draw_gap(document, op);
    }
    table_write(&table);
    write_paragraph(document, TONE_PLAIN, sentence(document, field_text(op, "explanation")));
}

void write_op(struct document *document, const json_t *op)
{
    static const struct column_of_field phase_columns[] = {
        {"phase", "name"}, {"starts", "start_s"}, {"takes", "time_s"}, {"sends", "sent_bytes"}};
    const char *work =
        joined(document, work_phrase(document, op), " as ", algorithm_phrase(document, op));
    const char *name = field_text(op, "name");
    write_subheading(document,
                     field_is(op, "op", name) ? work : joined(document, name, ": ", work));
    if (!is_unfinished(op)) {
        const char *start =
            field_number(op, "start_s") > 0 ? measure(document, op, "start_s", "") : "";
        write_fact(document, "simulated",
                   joined(document, show_field(op, "time_s").text, ", starting at ", start));
    }
    if (field_is(op, "op", "training")) {
        write_training_facts(document, op);
    }
    write_comparison(document, op);
    write_limits(document, op);
    write_exposure(document, op);
    write_tail(document, field(op, "completion"));
    write_bytes(document, op);
    write_facts(document, "note", field(op, "notes"));
    write_facts(document, "assumes", field(op, "assumptions"));
    if (json_array_size(field(op, "phases")) > 1) {
        write_records(document, field(op, "phases"), phase_columns, COUNT_OF(phase_columns),
                      row_limit(document));
    }
    write_step_parts(document, op);
    write_tail_by_size(document, field(op, "completion.by_size"));
    write_gap(document, op);
}

void write_op_briefly(struct document *document, const json_t *op)
{
    write_progress(document, op);
    write_fact(document, "step", step_phrase(document, op));
    write_fact(document, "closed form", formula_phrase(document, op));
    write_limits(document, op);
    write_exposure(document, op);
    write_facts(document, "note", field(op, "notes"));
    write_step_parts(document, op);
    write_gap(document, op);
}
