#include "sim/buffers.h"

#include "sim/forward.h"

static void note_fill(struct engine *engine, double bytes, double limit_bytes)
{
    if (bytes > engine->peak_buffer_share * limit_bytes) {
        engine->peak_buffer_share = bytes < limit_bytes ? bytes / limit_bytes : 1;
    }
}

void buffer_note_record(struct engine *engine, uint32_t lane, uint32_t to_lane)
{
    double held_bytes = (double)engine->lanes[lane].held_bytes;
    double level_bytes = buffer_pause_level(engine->lanes[lane].buffer);
    if (held_bytes > 0) {
        note_fill(engine, held_bytes, level_bytes);
        if (held_bytes > level_bytes) {
            pause_ask(engine, lane, to_lane);
        }
    }
}

/* Keeps the packets that fit. False if none does. */
static bool trim(struct engine *engine, uint32_t index, int64_t room_bytes)
{
    struct chunk *chunk = chunk_at(engine, index);
    uint32_t fit = chunk_is_data(chunk) ? (uint32_t)(room_bytes / engine->framing.full_bytes) : 0;
    engine->peak_buffer_share = 1;
    if (fit == 0) {
        chunk_lose(engine, index);
        return false;
    }
    engine->totals.drops += chunk->packets - fit;
    struct chunk kept = chunk_part(&engine->framing, chunk, 0, fit);
    kept.telemetry = chunk->telemetry;
    *chunk = kept;
    return true;
}

bool buffer_admit_without_pfc(struct engine *engine, uint32_t index)
{
    const struct chunk *chunk = chunk_at(engine, index);
    struct lane *from = &engine->lanes[chunk->lane];
    struct buffer *buffer = from->buffer;
    if (from->guard == GUARD_CREDIT) {
        from->held_bytes += chunk->wire_bytes;
        if (engine->ports[lane_port(engine, chunk->lane)].wire->link->medium == MEDIUM_NETWORK) {
            note_fill(engine, (double)from->held_bytes, (double)buffer->size_bytes);
        }
        return true;
    }
    if (chunk->wire_bytes > buffer->free_bytes && !trim(engine, index, buffer->free_bytes)) {
        return false;
    }
    buffer->free_bytes -= chunk->wire_bytes;
    note_fill(engine, (double)(buffer->size_bytes - buffer->free_bytes),
              (double)buffer->size_bytes);
    return true;
}
