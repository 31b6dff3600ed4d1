#include "sim/buffers.h"

#include "sim/forward.h"

bool buffer_trim(struct engine *engine, struct chunk *chunk, int64_t room_bytes)
{
    uint32_t fit = chunk_is_data(chunk) ? (uint32_t)(room_bytes / engine->framing.full_bytes) : 0;
    engine->peak_buffer_share = 1;
    if (fit == 0) {
        chunk_lose(engine, chunk);
        return false;
    }
    engine->totals.drops += chunk->packets - fit;
    struct chunk kept = chunk_part(&engine->framing, chunk, 0, fit);
    kept.telemetry = chunk->telemetry;
    *chunk = kept;
    return true;
}
