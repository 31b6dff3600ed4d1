#include "sim/forward.h"

#include "sim/buffers.h"
#include "sim/channel.h"
#include "sim/congestion.h"
#include "sim/ledger.h"
#include "sim/medium.h"
#include "sim/paths.h"
#include "sim/receiver.h"
#include "sim/sender.h"

/* The compiler's own estimate leaves calls in the innermost loop. */
#define HOT static inline __attribute__((always_inline))

/* A train holds the port for its own bytes. Its first packet moves on after one packet time, and
 * its last bit cannot leave before it has arrived. */
static struct frame_timing time_chunk(struct engine *engine, const struct wire *wire,
                                      struct chunk *chunk)
{
    int64_t last_ps = wire_frame_ps(wire, last_packet_bytes(&engine->framing, chunk));
    if (chunk_frames(chunk) == 1) {
        return (struct frame_timing){{.time_ps = last_ps}, {.time_ps = last_ps + wire->latency_ps}};
    }
    int64_t hold_ps = packets_ps(chunk->packets - 1, wire->full.hold.time_ps) + last_ps;
    int64_t leaves_ps = MAX(now_ps(engine) + hold_ps, chunk->tail_ps + last_ps);
    chunk->tail_ps = MIN(leaves_ps, 2 * TIME_MAX_PS) + wire->latency_ps;
    return (struct frame_timing){{.time_ps = hold_ps}, wire->full.reach};
}

HOT void hold_port(struct engine *engine, struct port *port, uint32_t lane,
                   const struct delay *hold)
{
    port->free_ps = now_ps(engine) + hold->time_ps;
    events_signal(&engine->events, hold, EVENT_PORT_FREE, lane_port(engine, lane), 0);
}

HOT void do_duties(struct engine *engine, struct port *port, uint32_t lane,
                   const struct chunk *chunk)
{
    if (port->duties & DUTY_CREDIT) {
        engine->lanes[lane].credit_bytes -= chunk->wire_bytes;
        if (engine->lanes[lane].credit_bytes <= 0) {
            port->blocked |= lane_bit(engine, lane);
        }
    }
    if ((port->duties & DUTY_TELEMETRY) && chunk->telemetry && chunk_is_data(chunk)) {
        telemetry_note_hop(engine, lane_port(engine, lane), chunk);
    }
    if ((port->duties & DUTY_LEDGER) && chunk_is_data(chunk)) {
        ledger_add(engine, lane_port(engine, lane), chunk);
    }
    if (port->duties & DUTY_UNCOUNTED) {
        engine->totals.chunk_hops -= chunk_is_data(chunk);
    }
}

static void transmit_uncommon(struct engine *engine, struct port *port, uint32_t lane,
                              struct chunk chunk)
{
    chunk.lane = lane;
    if ((port->duties & DUTY_MEDIUM) && port->wire->link->channel.enabled) {
        channel_contend(engine, &chunk);
        return;
    }
    struct frame_timing timing = time_chunk(engine, port->wire, &chunk);
    hold_port(engine, port, lane, &timing.hold);
    if (port->duties & DUTY_MEDIUM) {
        medium_carry(engine, &chunk, timing.reach.time_ps);
    } else {
        events_fly(&engine->events, &timing.reach, &chunk, lane);
    }
}

/* The caller has taken a hold on the port. */
HOT void transmit(struct engine *engine, struct port *port, uint32_t lane,
                  const struct chunk *chunk)
{
    uint32_t bytes = chunk->wire_bytes;
    bool common = true;
    if (port->duties) {
        do_duties(engine, port, lane, chunk);
        common = !(port->duties & DUTY_MEDIUM);
    }
    port->sent_bytes += bytes;
    engine->totals.chunk_hops += chunk_is_data(chunk);
    const struct frame_timing *timing = &port->wire->full;
    if (bytes != engine->framing.full_bytes) {
        timing = &port->wire->ack;
        common = common && !chunk_is_data(chunk);
    }
    if (UNLIKELY(!common)) {
        transmit_uncommon(engine, port, lane, *chunk);
        return;
    }
    hold_port(engine, port, lane, &timing->hold);
    events_fly(&engine->events, &timing->reach, chunk, lane);
}

/* The chunk stays valid until the next one is parked. */
HOT struct chunk *dequeue(struct engine *engine, struct port *port, struct lane *lane)
{
    uint32_t index = lane->first;
    struct parked *parked = parked_at(&engine->events, index);
    lane->first = parked->next;
    lane->queued_bytes -= parked->chunk.wire_bytes;
    port->queued_bytes -= parked->chunk.wire_bytes;
    pool_give(&engine->events.parked, sizeof *parked, index);
    return &parked->chunk;
}

/* Lanes take turns, a chunk each. */
HOT uint32_t next_place(struct port *port, uint32_t ready)
{
    if (ready & (ready - 1)) {
        uint32_t later = ready & (~UINT32_C(1) << port->last_lane);
        port->last_lane = (uint8_t)__builtin_ctz(later ? later : ready);
        return port->last_lane;
    }
    return (uint32_t)__builtin_ctz(ready);
}

/* Feedback goes first. Through traffic and the vertex's own senders take turns. */
HOT bool queue_goes_next(const struct engine *engine, struct lane *lane)
{
    if (lane->first == NO_INDEX || lane->last_sender == NO_INDEX) {
        return lane->first != NO_INDEX;
    }
    if (!chunk_is_data(&parked_at(&engine->events, lane->first)->chunk)) {
        return true;
    }
    lane->senders_turn = !lane->senders_turn;
    return lane->senders_turn;
}

/* False if the lane turned out to have nothing that may go now. */
HOT bool serve_lane(struct engine *engine, struct port *port, uint32_t index)
{
    struct lane *lane = &engine->lanes[index];
    struct chunk chunk;
    bool found = true;
    if (queue_goes_next(engine, lane)) {
        chunk = *dequeue(engine, port, lane);
        if (port->marks) {
            congestion_mark(engine, index, &chunk);
        }
        port->holds++;
        transmit(engine, port, index, &chunk);
        buffer_release(engine, &chunk);
    } else if (sender_next_chunk(engine, index, &chunk)) {
        port->holds++;
        transmit(engine, port, index, &chunk);
    } else {
        found = false;
    }
    if ((lane->first & lane->last_sender) == NO_INDEX) {
        port->waiting &= ~lane_bit(engine, index);
    }
    return found;
}

HOT void serve(struct engine *engine, struct port *port, uint32_t index)
{
    for (uint32_t ready; (ready = port->waiting & ~port->blocked);) {
        if (UNLIKELY(ready & WAITING_PAUSE_FRAME)) {
            pause_send_frame(engine, index);
            return;
        }
        if (serve_lane(engine, port, port_lane(engine, index, next_place(port, ready)))) {
            return;
        }
    }
}

void port_wake(struct engine *engine, uint32_t index)
{
    if (!engine->ports[index].holds) {
        serve(engine, &engine->ports[index], index);
    }
}

void port_release(struct engine *engine, uint32_t index)
{
    engine->ports[index].holds--;
    port_wake(engine, index);
}

HOT void enqueue(struct engine *engine, struct port *port, uint32_t index, struct chunk *chunk)
{
    if (!buffer_admit(engine, chunk, index)) {
        return;
    }
    uint32_t slot = pool_take(&engine->events.parked, sizeof(struct parked));
    if (UNLIKELY(slot == NO_INDEX)) {
        out_of_memory(engine);
        return;
    }
    *parked_at(&engine->events, slot) = (struct parked){NO_INDEX, *chunk};
    struct lane *lane = &engine->lanes[index];
    if (lane->first == NO_INDEX) {
        lane->first = slot;
        port->waiting |= lane_bit(engine, index);
    } else {
        parked_at(&engine->events, lane->last)->next = slot;
    }
    lane->last = slot;
    lane->queued_bytes += chunk->wire_bytes;
    port->queued_bytes += chunk->wire_bytes;
    port->peak_bytes = MAX(port->peak_bytes, port->queued_bytes);
}

static bool lane_drops(const struct engine *engine, uint32_t lane)
{
    const struct port_notes *notes = &engine->notes[lane_port(engine, lane)];
    return notes->down || (notes->tripped & lane_bit(engine, lane));
}

/* A free port has nothing waiting that may go, so a chunk for an open lane passes straight on. */
HOT void offer(struct engine *engine, uint32_t lane, struct chunk *chunk)
{
    struct port *port = &engine->ports[lane_port(engine, lane)];
    if (UNLIKELY(port->duties & DUTY_DROP) && lane_drops(engine, lane)) {
        buffer_pass(engine, chunk);
        chunk_lose(engine, chunk);
    } else if (port->holds || (port->blocked & lane_bit(engine, lane))) {
        enqueue(engine, port, lane, chunk);
    } else {
        buffer_pass(engine, chunk);
        port->holds = 1;
        transmit(engine, port, lane, chunk);
    }
}

void forward_inject(struct engine *engine, uint32_t lane, const struct chunk *chunk)
{
    struct chunk own = *chunk;
    own.lane = engine->own_lane;
    offer(engine, lane, &own);
}

HOT void arrive(struct engine *engine, struct chunk *chunk)
{
    uint32_t lane = chunk->hop & HOP_CHOSEN_ON_THE_WAY ? path_choose_lane(engine, chunk)
                                                       : engine->hops[chunk->hop++];
    if (lane < LANE_NONE) {
        offer(engine, lane, chunk);
        return;
    }
    buffer_pass(engine, chunk);
    if (lane == LANE_NONE) {
        chunk_lose(engine, chunk);
    } else if (chunk->tail_ps > now_ps(engine)) {
        events_chunk_at(&engine->events, chunk->tail_ps, EVENT_LAST_BIT, chunk);
    } else {
        receiver_take(engine, chunk);
    }
}

HOT void credit_arrives(struct engine *engine, uint32_t lane, uint32_t bytes)
{
    int64_t before = engine->lanes[lane].credit_bytes;
    engine->lanes[lane].credit_bytes = before + bytes;
    if (before <= 0 && before + bytes > 0) {
        engine->ports[lane_port(engine, lane)].blocked &= ~lane_bit(engine, lane);
        port_wake(engine, lane_port(engine, lane));
    }
}

HOT void run_signal(struct engine *engine, enum event_kind kind, uint32_t target, uint32_t value)
{
    if (kind == EVENT_PORT_FREE) {
        struct port *port = &engine->ports[target];
        if (--port->holds == 0) {
            serve(engine, port, target);
        }
    } else if (kind == EVENT_CREDIT) {
        credit_arrives(engine, target, value);
    } else {
        pause_frame_arrives(engine, target, value);
    }
}

void forward_drain(struct engine *engine, struct ring *ring)
{
    int64_t instant_ps = now_ps(engine);
    enum event_kind kind = ring->kind;
    if (kind == EVENT_ARRIVAL) {
        do {
            struct chunk chunk = ((const struct flight *)ring->head)->chunk;
            ring_pop(ring, sizeof(struct flight));
            arrive(engine, &chunk);
        } while (ring_next_ps(ring) == instant_ps);
        return;
    }
    do {
        struct signal signal = *(const struct signal *)ring->head;
        ring_pop(ring, sizeof signal);
        run_signal(engine, kind, signal.target, signal.value);
    } while (ring_next_ps(ring) == instant_ps);
}

void forward_timer(struct engine *engine, enum event_kind kind, uint64_t argument)
{
    if (kind == EVENT_ARRIVAL) {
        struct chunk chunk = events_unpark(&engine->events, (uint32_t)argument);
        arrive(engine, &chunk);
    } else {
        run_signal(engine, kind, (uint32_t)argument, (uint32_t)(argument >> 32));
    }
}

void chunk_lose(struct engine *engine, const struct chunk *chunk)
{
    engine->totals.drops += chunk_frames(chunk);
    telemetry_free(engine, chunk);
}

void port_update_drops(struct engine *engine, uint32_t index)
{
    struct port *port = &engine->ports[index];
    port->duties &= (uint8_t)~DUTY_DROP;
    for (uint32_t place = 0; place <= engine->lane_mask; place++) {
        uint32_t lane = port_lane(engine, index, place);
        if (!lane_drops(engine, lane)) {
            continue;
        }
        port->duties |= DUTY_DROP;
        while (engine->lanes[lane].first != NO_INDEX) {
            struct chunk chunk = *dequeue(engine, port, &engine->lanes[lane]);
            buffer_release(engine, &chunk);
            chunk_lose(engine, &chunk);
        }
    }
}
