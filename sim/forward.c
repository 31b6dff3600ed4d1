#include "sim/forward.h"

#include "sim/buffers.h"
#include "sim/congestion.h"
#include "sim/receiver.h"
#include "sim/sender.h"
#include "sim/transmit.h"

/* `laned` says that ports have several lanes. The loop passes it as a constant, so that the common
 * fabric with one lane pays for no shifts or masks. */

HOT uint32_t port_of(const struct engine *engine, uint32_t lane, bool laned)
{
    return laned ? lane_port(engine, lane) : lane;
}

HOT uint32_t bit_of(const struct engine *engine, uint32_t lane, bool laned)
{
    return laned ? lane_bit(engine, lane) : 1;
}

HOT void count_queued(struct engine *engine, struct port *port, uint32_t lane, int64_t bytes,
                      bool laned)
{
    port->queued_bytes += bytes;
    if (laned) {
        engine->lane_queued_bytes[lane] += bytes;
    }
}

/* Lanes take turns, a chunk each. */
HOT uint32_t next_place(struct port *port, uint32_t ready)
{
    uint32_t later = ready & (~UINT32_C(1) << port->last_lane);
    port->last_lane = (uint8_t)__builtin_ctz(later ? later : ready);
    return port->last_lane;
}

/* Feedback goes first. Through traffic and the vertex's own senders take turns. */
HOT bool queue_goes_next(const struct engine *engine, struct lane *lane)
{
    if (lane->first == NO_INDEX) {
        return false;
    }
    if (lane->last_sender == NO_INDEX || !chunk_is_data(chunk_at(engine, lane->first))) {
        return true;
    }
    lane->senders_turn = !lane->senders_turn;
    return lane->senders_turn;
}

HOT void note_if_empty(struct port *port, const struct lane *lane, uint32_t bit)
{
    bool empty = (lane->first & lane->last_sender) == NO_INDEX;
    port->waiting &= ~(bit * empty);
}

HOT void send_queued(struct engine *engine, uint32_t port_index, uint32_t lane_index, bool laned)
{
    struct port *port = &engine->ports[port_index];
    struct lane *lane = &engine->lanes[lane_index];
    uint32_t index = lane->first;
    struct chunk *chunk = chunk_at(engine, index);
    uint32_t from_lane = chunk->lane;
    uint32_t bytes = chunk->wire_bytes;
    lane->first = chunk->next;
    note_if_empty(port, lane, bit_of(engine, lane_index, laned));
    count_queued(engine, port, lane_index, -(int64_t)bytes, laned);
    if (port->marks) {
        congestion_mark(engine, lane_index, chunk);
    }
    transmit(engine, port_index, lane_index, index);
    buffer_release(engine, from_lane, bytes);
}

/* False if none of the lane's senders may go now. */
static bool send_own(struct engine *engine, uint32_t port, uint32_t lane)
{
    struct chunk chunk;
    bool found = sender_next_chunk(engine, lane, &chunk);
    note_if_empty(&engine->ports[port], &engine->lanes[lane], lane_bit(engine, lane));
    uint32_t index = found ? chunk_add(engine, &chunk) : NO_INDEX;
    if (index != NO_INDEX) {
        transmit(engine, port, lane, index);
    }
    return found;
}

HOT void serve(struct engine *engine, uint32_t index, bool laned)
{
    struct port *port = &engine->ports[index];
    for (uint32_t ready; (ready = port->waiting & ~port->blocked);) {
        if (UNLIKELY(ready & WAITING_PAUSE_FRAME)) {
            pause_send_frame(engine, index);
            return;
        }
        uint32_t lane = laned ? port_lane(engine, index, next_place(port, ready)) : index;
        if (queue_goes_next(engine, &engine->lanes[lane])) {
            send_queued(engine, index, lane, laned);
            return;
        }
        if (send_own(engine, index, lane)) {
            return;
        }
    }
}

void port_wake(struct engine *engine, uint32_t index)
{
    if (!engine->ports[index].holds) {
        serve(engine, index, true);
    }
}

void port_release(struct engine *engine, uint32_t index)
{
    engine->ports[index].holds--;
    port_wake(engine, index);
}

HOT void enqueue(struct engine *engine, uint32_t lane_index, uint32_t index, bool laned)
{
    struct chunk *chunk = chunk_at(engine, index);
    if (!buffer_admit(engine, index, chunk, lane_index)) {
        return;
    }
    struct port *port = &engine->ports[port_of(engine, lane_index, laned)];
    struct lane *lane = &engine->lanes[lane_index];
    chunk->next = NO_INDEX;
    *(lane->first == NO_INDEX ? &lane->first : &chunk_at(engine, lane->last)->next) = index;
    lane->last = index;
    port->waiting |= bit_of(engine, lane_index, laned);
    count_queued(engine, port, lane_index, chunk->wire_bytes, laned);
    port->peak_bytes = MAX(port->peak_bytes, port->queued_bytes);
}

static bool lane_drops(const struct engine *engine, uint32_t lane)
{
    const struct port_notes *notes = &engine->notes[lane_port(engine, lane)];
    return notes->down || (notes->tripped & lane_bit(engine, lane));
}

/* A free port has nothing waiting that may go, so a chunk for an open lane passes straight on. */
HOT void offer(struct engine *engine, uint32_t lane, uint32_t index, bool laned)
{
    const struct port *port = &engine->ports[port_of(engine, lane, laned)];
    if (UNLIKELY(port->duties & DUTY_DROP) && lane_drops(engine, lane)) {
        buffer_pass(engine, chunk_at(engine, index));
        chunk_lose(engine, index);
    } else if (port->holds | (port->blocked & bit_of(engine, lane, laned))) {
        enqueue(engine, lane, index, laned);
    } else {
        buffer_pass(engine, chunk_at(engine, index));
        transmit(engine, port_of(engine, lane, laned), lane, index);
    }
}

void forward_inject(struct engine *engine, uint32_t lane, const struct chunk *chunk)
{
    uint32_t index = chunk_add(engine, chunk);
    if (index != NO_INDEX) {
        chunk_at(engine, index)->lane = engine->own_lane;
        offer(engine, lane, index, true);
    }
}

static void end_journey(struct engine *engine, uint32_t lane, uint32_t index)
{
    const struct chunk *chunk = chunk_at(engine, index);
    buffer_pass(engine, chunk);
    if (lane == LANE_NONE) {
        chunk_lose(engine, index);
    } else if (chunk->tail_ps > now_ps(engine)) {
        events_at(&engine->events, chunk->tail_ps, EVENT_LAST_BIT, index);
    } else {
        struct chunk whole = chunk_remove(engine, index);
        receiver_take(engine, &whole);
    }
}

HOT void arrive(struct engine *engine, uint32_t lane, uint32_t index, bool laned)
{
    if (lane >= LANE_CHOOSE) {
        lane = lane == LANE_CHOOSE ? path_choose_lane(engine, chunk_at(engine, index)) : lane;
        if (lane >= LANE_NONE) {
            end_journey(engine, lane, index);
            return;
        }
    }
    offer(engine, lane, index, laned);
}

HOT void credit_arrives(struct engine *engine, uint32_t lane, uint32_t bytes)
{
    int64_t before = engine->credit_bytes[lane];
    engine->credit_bytes[lane] = before + bytes;
    if (before <= 0 && before + bytes > 0) {
        engine->ports[lane_port(engine, lane)].blocked &= ~lane_bit(engine, lane);
        port_wake(engine, lane_port(engine, lane));
    }
}

HOT void run_event(struct engine *engine, enum event_kind kind, uint32_t target, uint32_t value,
                   bool laned)
{
    if (kind == EVENT_ARRIVAL) {
        arrive(engine, target, value, laned);
    } else if (kind == EVENT_PORT_FREE) {
        if (--engine->ports[target].holds == 0) {
            serve(engine, target, laned);
        }
    } else if (kind == EVENT_CREDIT) {
        credit_arrives(engine, target, value);
    } else {
        pause_frame_arrives(engine, target, value);
    }
}

void forward_timer(struct engine *engine, enum event_kind kind, uint64_t argument)
{
    run_event(engine, kind, (uint32_t)argument, (uint32_t)(argument >> 32), true);
}

/* A ring knows its next events, so their memory can be on its way before it is needed. A slot that
 * is stale or ends a path only wastes its prefetch. */
HOT void prefetch(const struct engine *engine, const struct ring *ring, bool laned)
{
    const struct event *coming = ring->head + RING_LOOKAHEAD - 1;
    uint32_t target = coming->target < LANE_CHOOSE ? coming->target : 0;
    if (ring->kind == EVENT_ARRIVAL) {
        __builtin_prefetch(chunk_at(engine, coming->value));
        __builtin_prefetch(&engine->ports[port_of(engine, target, laned)]);
        __builtin_prefetch(&engine->lanes[target]);
    }
}

HOT int64_t run_rings(struct engine *engine, int *budget, uint32_t ring_count, bool laned)
{
    struct events *events = &engine->events;
    int left = *budget;
    stamp_t stamp;
    while ((stamp = events_least_stamp(events, ring_count)) < events->horizon && left > 0) {
        struct ring *ring = events->placed[stamp % RINGS_MAX];
        events->now_ps = (int64_t)(stamp >> RING_BITS);
        do {
            prefetch(engine, ring, laned);
            struct event event = ring_pop(ring);
            run_event(engine, ring->kind, event.target, event.value, laned);
            left--;
        } while (ring->head->stamp == stamp);
    }
    *budget = left;
    return stamp_time_ps(stamp);
}

int64_t forward_run(struct engine *engine, int *budget)
{
    enum {
        FEW_RINGS = 5
    }; /* enough for one class of link with ACKs and pauses */
    uint32_t ring_count = engine->events.ring_count;
    return ring_count <= FEW_RINGS && engine->lane_shift == 0
               ? run_rings(engine, budget, FEW_RINGS, false)
               : run_rings(engine, budget, ring_count, true);
}

void chunk_lose(struct engine *engine, uint32_t index)
{
    struct chunk chunk = chunk_remove(engine, index);
    engine->totals.drops += chunk_frames(&chunk);
    telemetry_free(engine, &chunk);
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
        for (uint32_t first; (first = engine->lanes[lane].first) != NO_INDEX;) {
            struct chunk chunk = *chunk_at(engine, first);
            engine->lanes[lane].first = chunk.next;
            count_queued(engine, port, lane, -(int64_t)chunk.wire_bytes, true);
            buffer_release(engine, chunk.lane, chunk.wire_bytes);
            chunk_lose(engine, first);
        }
    }
}
