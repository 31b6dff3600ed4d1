/* Buffers, and the three ways to guard them: pause frames, credits and dropping.
 *
 * A chunk counts against the lane that it came over, from its arrival until it starts to leave. */
#pragma once

#include "sim/pause.h"
#include "sim/state.h"

/* Trims a chunk to the packets that fit. False if none does. */
bool buffer_trim(struct engine *engine, struct chunk *chunk, int64_t room_bytes);

static inline void buffer_note_fill(struct engine *engine, int64_t bytes, double limit_bytes)
{
    if (UNLIKELY((double)bytes > engine->peak_buffer_share * limit_bytes) &&
        engine->peak_buffer_share < 1) {
        engine->peak_buffer_share = (double)bytes < limit_bytes ? (double)bytes / limit_bytes : 1;
    }
}

/* What a lane holds beyond its allowance, which is all that the buffer sees. */
static inline int64_t buffer_share_bytes(const struct engine *engine, const struct lane *from)
{
    return MAX(from->held_bytes - engine->allowance_bytes, 0);
}

static inline int64_t buffer_hold(struct engine *engine, struct lane *from, int64_t change_bytes)
{
    int64_t before = buffer_share_bytes(engine, from);
    from->held_bytes += change_bytes;
    int64_t after = buffer_share_bytes(engine, from);
    engine->buffers[from->buffer].free_bytes -= after - before;
    return after;
}

static inline double buffer_pause_level(const struct engine *engine, const struct buffer *buffer)
{
    return buffer->xoff_bytes != KEY_UNSET ? (double)buffer->xoff_bytes
                                           : engine->pfc_alpha * (double)buffer->free_bytes;
}

/* Resuming below the pause level keeps a port from flapping on every packet. */
static inline bool buffer_may_resume(const struct engine *engine, const struct buffer *buffer,
                                     int64_t bytes)
{
    if (buffer->xoff_bytes != KEY_UNSET) {
        return bytes <= buffer->xon_bytes;
    }
    return bytes == 0 ||
           (double)bytes + 2.0 * engine->framing.full_bytes <= buffer_pause_level(engine, buffer);
}

/* The chunk is about to queue on `to_lane`. False if it was dropped whole. */
static inline bool buffer_admit(struct engine *engine, struct chunk *chunk, uint32_t to_lane)
{
    struct lane *from = &engine->lanes[chunk->lane];
    struct buffer *buffer = &engine->buffers[from->buffer];
    if (from->guard == GUARD_PFC) {
        int64_t bytes = buffer_hold(engine, from, chunk->wire_bytes);
        if (!from->pausing) {
            double level_bytes = buffer_pause_level(engine, buffer);
            buffer_note_fill(engine, bytes, level_bytes);
            if (UNLIKELY((double)bytes > level_bytes) && bytes > 0) {
                pause_ask(engine, chunk->lane, to_lane);
            }
        }
    } else if (from->guard == GUARD_CREDIT) {
        from->held_bytes += chunk->wire_bytes;
        buffer_note_fill(engine, buffer_share_bytes(engine, from), (double)buffer->size_bytes);
    } else if (from->guard == GUARD_DROP) {
        if (chunk->wire_bytes > buffer->free_bytes &&
            !buffer_trim(engine, chunk, buffer->free_bytes)) {
            return false;
        }
        buffer->free_bytes -= chunk->wire_bytes;
        buffer_note_fill(engine, buffer->size_bytes - buffer->free_bytes,
                         (double)buffer->size_bytes);
    }
    return true;
}

static inline void buffer_return_credit(struct engine *engine, uint32_t lane, uint32_t bytes)
{
    const struct wire *wire = engine->ports[lane_port(engine, lane)].wire;
    events_signal(&engine->events, &wire->credit, EVENT_CREDIT, lane, bytes);
}

/* The chunk leaves the queue. */
static inline void buffer_release(struct engine *engine, const struct chunk *chunk)
{
    struct lane *from = &engine->lanes[chunk->lane];
    if (from->guard == GUARD_CREDIT) {
        from->held_bytes -= chunk->wire_bytes;
        buffer_return_credit(engine, chunk->lane, chunk->wire_bytes);
    } else if (from->guard == GUARD_DROP) {
        engine->buffers[from->buffer].free_bytes += chunk->wire_bytes;
    } else if (from->guard == GUARD_PFC) {
        int64_t bytes = buffer_hold(engine, from, -(int64_t)chunk->wire_bytes);
        if (from->pausing && buffer_may_resume(engine, &engine->buffers[from->buffer], bytes)) {
            pause_withdraw(engine, chunk->lane);
        }
    }
}

/* The chunk goes on, or ends, without ever queueing here. */
static inline void buffer_pass(struct engine *engine, const struct chunk *chunk)
{
    if (engine->uses_credits && engine->lanes[chunk->lane].guard == GUARD_CREDIT) {
        buffer_return_credit(engine, chunk->lane, chunk->wire_bytes);
    }
}
