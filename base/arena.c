#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One block an allocation, so that sanitizers see the bounds of each. */
struct arena_block {
    struct arena_block *older;
    max_align_t data[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2) {
        return NULL;
    }
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block) {
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    return block->data;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_size)
{
    void *copy = arena_alloc(arena, count, item_size);
    if (copy && count) {
        memcpy(copy, items, count * item_size);
    }
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
