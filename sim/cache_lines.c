#include "sim/cache_lines.h"

#include <stdlib.h>

void *cache_lines_alloc(struct arena *arena, size_t count, size_t item_size)
{
    char *bytes = arena_alloc(arena, count + CACHE_LINE_BYTES / item_size + 1, item_size);
    return bytes ? bytes + -(uintptr_t)bytes % CACHE_LINE_BYTES : NULL;
}

/* realloc() would lose the alignment. */
uint32_t cache_lines_extend(struct pool *pool)
{
    if (pool->used == pool->capacity) {
        size_t capacity = 2 * pool->capacity + 64;
        void *items = capacity < SIZE_MAX / CACHE_LINE_BYTES
                          ? aligned_alloc(CACHE_LINE_BYTES, capacity * CACHE_LINE_BYTES)
                          : NULL;
        if (!items) {
            return NO_INDEX;
        }
        if (pool->items) {
            memcpy(items, pool->items, pool->capacity * CACHE_LINE_BYTES);
        }
        free(pool->items);
        pool->items = items;
        pool->capacity = capacity;
    }
    return pool_extend(pool, CACHE_LINE_BYTES);
}
