/* A fabric's facts and exports, for `weft topo` and for each result. */
#pragma once

#include "study/scenario/scenario.h"

/* The facts of docs/fabrics.md. Like study_check(), it fills in the scenario's computed defaults,
 * locates its errors, and puts any warnings in the object's "warnings". */
json_t *study_topo(struct scenario *scenario, struct error *error);

enum topo_format {
    TOPO_MERMAID,
    TOPO_DOT,
    TOPO_GRAPHML,
};

/* By enum topo_format; ends with NULL. */
extern const char *const topo_format_names[];

/* Appends the fabric to `text`. Mermaid and DOT are folded when large; GraphML is whole. */
bool study_topo_export(struct scenario *scenario, enum topo_format format, struct text *text,
                       struct warnings *warnings, struct error *error);

/* The facts that take time only in proportion to the links: counts, rates, cost, power and a
 * torus's sides. NULL if memory runs out. */
json_t *topo_summary(const struct fabric *fabric, const struct fabric_spec *spec);
