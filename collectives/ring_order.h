/* Orders in which rings visit a group, laid so that each crosses the network by its own NICs. */
#pragma once

#include "collectives/algorithm.h"

struct ring_orders {
    uint32_t count, ranks;
    uint32_t *rank_at, *position_of; /* `ranks` entries for each ring */
};

/* One ring in rank order, or with `by_rail`, a ring for each of `count` NICs of a node. */
bool ring_orders_build(struct schedule *schedule, uint32_t count, bool by_rail,
                       struct ring_orders *orders);

/* `position` is below twice the ranks. */
static inline uint32_t ring_rank_at(const struct ring_orders *orders, uint32_t ring,
                                    uint32_t position)
{
    position -= position >= orders->ranks ? orders->ranks : 0;
    return orders->rank_at[(size_t)ring * orders->ranks + position];
}

static inline uint32_t ring_position_of(const struct ring_orders *orders, uint32_t ring,
                                        uint32_t rank)
{
    return orders->position_of[(size_t)ring * orders->ranks + rank];
}
