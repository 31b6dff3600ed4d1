#include "sim/events.h"

#include <stdlib.h>
#include <string.h>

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
    events->nothing.stamp = NO_STAMP;
    for (uint32_t i = 0; i < RINGS_MAX; i++) {
        events->rings[i].head = &events->nothing;
    }
    return true;
}

void events_destroy(struct events *events)
{
    for (uint32_t i = 0; i < events->ring_count; i++) {
        free(events->rings[i].begin);
    }
    free(events->heap);
}

static struct ring *add_ring(struct events *events, enum event_kind kind, int64_t delay_ps)
{
    struct event *slots = calloc(RING_FIRST_ITEMS + RING_LOOKAHEAD, sizeof *slots);
    if (!slots) {
        events->out_of_memory = true;
        return NULL;
    }
    slots->stamp = NO_STAMP;
    uint32_t place = events->ring_count++;
    struct ring *ring = &events->rings[place];
    *ring = (struct ring){slots, slots, slots, slots + RING_FIRST_ITEMS, 0, delay_ps, kind};
    for (; place > 0 && events->placed[place - 1]->kind > kind; place--) {
        events->placed[place] = events->placed[place - 1];
        events->placed[place]->step++;
    }
    events->placed[place] = ring;
    ring->step = (stamp_t)delay_ps << RING_BITS | place;
    return ring;
}

struct delay events_common_delay(struct events *events, enum event_kind kind, int64_t delay_ps)
{
    for (uint32_t i = 0; i < events->ring_count; i++) {
        if (events->rings[i].kind == kind && events->rings[i].delay_ps == delay_ps) {
            return (struct delay){delay_ps, &events->rings[i]};
        }
    }
    bool fits = events->ring_count < RINGS_MAX && delay_ps <= RING_DELAY_MAX_PS;
    return (struct delay){delay_ps, fits ? add_ring(events, kind, delay_ps) : NULL};
}

/* Every slot is taken. Growing by a quarter keeps the ring, which is swept whole, in the cache. */
void ring_grow(struct events *events, struct ring *ring)
{
    size_t count = (size_t)(ring->end - ring->begin);
    size_t extra = count / 4;
    size_t head = (size_t)(ring->head - ring->begin);
    struct event *slots = calloc(count + extra + RING_LOOKAHEAD, sizeof *slots);
    if (!slots) {
        events->out_of_memory = true;
        ring->tail->stamp = NO_STAMP;
        return;
    }
    memcpy(slots, ring->head, (count - head) * sizeof *slots);
    memcpy(slots + count - head, ring->begin, head * sizeof *slots);
    free(ring->begin);
    ring->begin = slots;
    ring->end = slots + count + extra;
    ring->tail = slots + count;
    ring->head = slots;
    ring->tail->stamp = NO_STAMP;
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
    events->horizon = MIN(events->horizon, stamp_after(time_ps));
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
