#include "sim/events.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    HEAP_ARITY = 4,
    RING_FIRST_ITEMS = 64
};

bool events_init(struct events *events)
{
    if (!ARRAY_RESERVE(events->heap, events->heap_capacity, 1)) {
        return false;
    }
    events->heap[0].time_ps = NEVER_PS;
    return true;
}

void events_destroy(struct events *events)
{
    for (uint32_t i = 0; i < events->ring_count; i++) {
        free(events->rings[i].begin);
    }
    free(events->heap);
    pool_free(&events->parked);
}

static struct ring *add_ring(struct events *events, enum event_kind kind, int64_t delay_ps)
{
    size_t size =
        RING_FIRST_ITEMS * (kind == EVENT_ARRIVAL ? sizeof(struct flight) : sizeof(struct signal));
    char *slots = malloc(size);
    if (!slots) {
        events->out_of_memory = true;
        return NULL;
    }
    *(int64_t *)slots = NEVER_PS;
    uint32_t place = events->ring_count++;
    struct ring *ring = &events->rings[place];
    *ring = (struct ring){slots, slots, slots, slots + size, delay_ps, kind};
    for (; place > 0 && events->ordered[place - 1]->kind > kind; place--) {
        events->ordered[place] = events->ordered[place - 1];
    }
    events->ordered[place] = ring;
    return ring;
}

struct delay events_common_delay(struct events *events, enum event_kind kind, int64_t delay_ps)
{
    for (uint32_t i = 0; i < events->ring_count; i++) {
        if (events->rings[i].kind == kind && events->rings[i].delay_ps == delay_ps) {
            return (struct delay){delay_ps, &events->rings[i]};
        }
    }
    bool has_room = events->ring_count < RINGS_MAX;
    return (struct delay){delay_ps, has_room ? add_ring(events, kind, delay_ps) : NULL};
}

/* Every slot is taken. Growing by a quarter keeps the ring, which is swept whole, in the cache. */
void ring_grow(struct events *events, struct ring *ring, size_t item_size)
{
    size_t size = (size_t)(ring->end - ring->begin);
    size_t extra = (size / item_size / 4) * item_size;
    size_t head = (size_t)(ring->head - ring->begin);
    char *slots = realloc(ring->begin, size + extra);
    if (!slots) {
        events->out_of_memory = true;
        *(int64_t *)ring->tail = NEVER_PS;
        return;
    }
    memmove(slots + head + extra, slots + head, size - head);
    ring->begin = slots;
    ring->end = slots + size + extra;
    ring->tail = slots + head;
    ring->head = slots + head + extra;
    *(int64_t *)ring->tail = NEVER_PS;
}

/* Without branches, which a heap would mispredict half the time. */
static bool runs_before(const struct timer *a, const struct timer *b)
{
    return a->time_ps < b->time_ps + (a->order < b->order);
}

static void sift_up(struct timer *heap, size_t at, struct timer timer)
{
    while (at > 0 && runs_before(&timer, &heap[(at - 1) / HEAP_ARITY])) {
        heap[at] = heap[(at - 1) / HEAP_ARITY];
        at = (at - 1) / HEAP_ARITY;
    }
    heap[at] = timer;
}

void events_at(struct events *events, int64_t time_ps, enum event_kind kind, uint64_t argument)
{
    if (!ARRAY_RESERVE(events->heap, events->heap_capacity, events->heap_count + 1)) {
        events->out_of_memory = true;
        return;
    }
    struct timer timer = {time_ps, events->sequence++ << 8 | kind, argument};
    sift_up(events->heap, events->heap_count++, timer);
}

void events_chunk_at(struct events *events, int64_t time_ps, enum event_kind kind,
                     const struct chunk *chunk)
{
    uint32_t index = pool_take(&events->parked, sizeof(struct parked));
    if (index == NO_INDEX) {
        events->out_of_memory = true;
        return;
    }
    parked_at(events, index)->chunk = *chunk;
    events_at(events, time_ps, kind, index);
}

/* The hole sinks to a leaf before the last timer is put in: it nearly always belongs there. */
struct timer events_pop_timer(struct events *events)
{
    struct timer *heap = events->heap;
    struct timer first = heap[0];
    size_t count = --events->heap_count;
    if (count == 0) {
        heap[0].time_ps = NEVER_PS;
        return first;
    }
    size_t hole = 0;
    for (size_t child = 1; child < count; child = hole * HEAP_ARITY + 1) {
        size_t least = child;
        for (size_t other = child + 1; other < MIN(child + HEAP_ARITY, count); other++) {
            least = runs_before(&heap[other], &heap[least]) ? other : least;
        }
        heap[hole] = heap[least];
        hole = least;
    }
    sift_up(heap, hole, heap[count]);
    return first;
}
