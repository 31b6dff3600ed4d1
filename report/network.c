/* What the network did during a run. */
#include "report/sections.h"

void write_network(struct document *document, const json_t *result)
{
    const json_t *network = field(result, "network");
    if (!(field_number(network, "chunk_hops") > 0)) {
        return;
    }
    write_heading(document, "The network");
    write_fact(document, "events",
               phrase(document, "%s, %s, %s",
                      show_several(field_number(network, "pauses"), "pause").text,
                      show_several(field_number(network, "ecn_marks"), "ECN mark").text,
                      show_several(field_number(network, "drops"), "drop").text));
    write_fact(document, "peak queue", show_field(network, "peak_queue_bytes").text);
}
