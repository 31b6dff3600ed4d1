#include "sim/cache_lines.h"

#include <sys/mman.h>

void *cache_lines_alloc(struct arena *arena, size_t count, size_t item_size)
{
    char *bytes = arena_alloc(arena, count + CACHE_LINE_BYTES / item_size + 1, item_size);
    return bytes ? bytes + -(uintptr_t)bytes % CACHE_LINE_BYTES : NULL;
}

/* realloc() would lose the alignment, and a copy would hold both blocks at once. */
uint32_t cache_lines_extend(struct pool *pool)
{
    if (pool->used == pool->capacity) {
        size_t old_bytes = pool->capacity * CACHE_LINE_BYTES;
        size_t bytes = MAX(2 * old_bytes, (size_t)1 << 16);
        void *items = pool->items ? mremap(pool->items, old_bytes, bytes, MREMAP_MAYMOVE)
                                  : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (items == MAP_FAILED) {
            return NO_INDEX;
        }
        pool->items = items;
        pool->capacity = bytes / CACHE_LINE_BYTES;
    }
    return pool_extend(pool, CACHE_LINE_BYTES);
}

void cache_lines_free(struct pool *pool)
{
    if (pool->items) {
        munmap(pool->items, pool->capacity * CACHE_LINE_BYTES);
    }
}
