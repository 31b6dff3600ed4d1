/* Puts a chunk on a link: holds the port, and schedules the arrival. */
#pragma once

#include "sim/paths.h"

/* The rest of transmit(), for any chunk on any port. */
void transmit_in_full(struct engine *engine, uint32_t port, uint32_t chunk_index);

/* Has a chunk that is not in the pool arrive over its lane. */
void transmit_copy(struct engine *engine, const struct delay *reach, const struct chunk *chunk);

/* The next lane is looked up now, so that the arrival can be prefetched. */
HOT void transmit_fly(struct engine *engine, const struct delay *reach, uint32_t index)
{
    struct chunk *chunk = chunk_at(engine, index);
    uint32_t next = chunk->hop & HOP_CHOSEN_ON_THE_WAY ? LANE_CHOOSE : engine->hops[chunk->hop++];
    events_after(&engine->events, reach, EVENT_ARRIVAL, next, index);
}

HOT void transmit_timed(struct engine *engine, uint32_t port_index, uint32_t index,
                        const struct frame_timing *timing)
{
    engine->ports[port_index].free_ps = now_ps(engine) + timing->hold.time_ps;
    transmit_fly(engine, &timing->reach, index);
    events_after(&engine->events, &timing->hold, EVENT_PORT_FREE, port_index, 0);
}

/* The port is free. A full packet or an ACK on a port with no duties needs no arithmetic. */
HOT void transmit(struct engine *engine, uint32_t port_index, uint32_t lane, uint32_t index)
{
    struct port *port = &engine->ports[port_index];
    struct chunk *chunk = chunk_at(engine, index);
    bool is_data = chunk_is_data(chunk);
    uint32_t common_bytes = is_data ? engine->framing.full_bytes : chunk->wire_bytes;
    port->holds = 1;
    port->sent_bytes += chunk->wire_bytes;
    engine->totals.chunk_hops += is_data;
    chunk->lane = lane;
    if (port->duties | (chunk->wire_bytes ^ common_bytes)) {
        transmit_in_full(engine, port_index, index);
    } else {
        transmit_timed(engine, port_index, index, is_data ? &port->wire->full : &port->wire->ack);
    }
}
