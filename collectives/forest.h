/* Pipelines over trees: each tree, a lane, sums its share of the data towards its root in slices,
 * and spreads the sums back while later slices still climb. */
#pragma once

#include "collectives/algorithm.h"

/* An endpoint may stand in a lane more than once. */
struct forest_vertex {
    uint32_t endpoint, lane;
    uint32_t parent; /* NO_INDEX for a root */
    uint32_t place;  /* among its parent's children */
    uint32_t nth;    /* among its endpoint's vertices */
    uint32_t first_child, child_count;
};

struct forest {
    uint32_t lanes, slices, vertex_count;
    struct forest_vertex *vertices;
    uint32_t *children;
    uint32_t *first_vertex, *by_endpoint; /* each endpoint's vertices */
};

/* Room for `most` vertices in each lane. */
struct forest *forest_create(struct schedule *schedule, uint32_t lanes, size_t most,
                             struct error *error);
/* The parent may be set or changed until forest_plan(). */
uint32_t forest_add(struct forest *forest, uint32_t lane, uint32_t endpoint, uint32_t parent);
/* Makes it the schedule's pattern. Lane l carries the blocks b with b % lanes == l. */
bool forest_plan(struct schedule *schedule, struct forest *forest, uint32_t slices,
                 struct error *error);
