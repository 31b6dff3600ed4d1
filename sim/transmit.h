/* Puts a chunk on a link: holds the port, and schedules the arrival. */
#pragma once

#include "sim/paths.h"

/* The rest of transmit(), for any chunk on any port. */
void transmit_in_full(struct engine *engine, uint32_t port, uint32_t chunk_index);

/* Feedback for a busy port with an open, empty lane goes between two packets of a train, as it
 * would if they were apart. False if it must queue. */
bool transmit_within_train(struct engine *engine, uint32_t lane, uint32_t chunk_index);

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
    size_t frame = chunk->frame;
    port->holds = 1;
    port->sent_bytes += chunk->wire_bytes;
    chunk->lane = lane;
    if (port->duties || frame == FRAME_OTHER) {
        transmit_in_full(engine, port_index, index);
    } else {
        engine->totals.chunk_hops += (int64_t)frame - FRAME_FEEDBACK;
        transmit_timed(engine, port_index, index, &port->wire->by_frame[frame - FRAME_FEEDBACK]);
    }
}
