/* A fabric's facts, from `weft topo`. */
#include "report/sections.h"
#include "report/table.h"

static const struct column_of_field facts[] = {{"GPUs", "gpus"},
                                               {"switches", "switches"},
                                               {"links", "links"},
                                               {"diameter", "diameter_links"},
                                               {"bisection", "bisection_Bps"},
                                               {"cost", "cost_usd"},
                                               {"power", "power_W"}};

void write_topo(struct document *document, const json_t *topo)
{
    if (field(topo, "points")) {
        write_point_table(document, field(topo, "points"), facts, COUNT_OF(facts));
        write_paragraph(document, TONE_PLAIN, sentence(document, field_text(topo, "basis.text")));
        return;
    }
    write_title(document, around(document, "", field_text(topo, "topology"), " fabric"));
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        write_fact(document, facts[i].title, show_field(topo, facts[i].path).text);
    }
}
