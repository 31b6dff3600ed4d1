/* The explained gap: a table that adds up from the closed form to the simulated time. */
#include "report/figures/figures.h"
#include "report/sections.h"
#include "report/table.h"

void write_gap(struct document *document, const json_t *op)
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
