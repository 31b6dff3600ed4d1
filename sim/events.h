/* The queue of future events.
 *
 * Nearly every event has one of a few delays, and events of one delay are born in order. So each
 * common delay has a FIFO ring, and only the rest pay for a heap. Events of one instant run ring by
 * ring, in the order of enum event_kind, and then from the heap; each in the order of scheduling.
 * The rings follow from the fabric alone, so one job's order never depends on another job. */
#pragma once

#include "base/pool.h"
#include "sim/chunk.h"

#define NEVER_PS INT64_MAX
#define RINGS_MAX 16
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum event_kind {
    EVENT_PAUSE_FRAME, /* target: port; value: its paused lanes */
    EVENT_CREDIT,      /* target: lane; value: bytes */
    EVENT_PORT_FREE,   /* before arrivals, so that a stream at line rate never queues */
    EVENT_ARRIVAL,
    /* The rest are only ever in the heap. */
    EVENT_LAST_BIT,
    EVENT_PACE,
    EVENT_RETRANSMIT,
    EVENT_WATCHDOG,
    EVENT_CHANNEL_ATTEMPT,
    EVENT_CHANNEL_SLOT_END,
    EVENT_FAULT,
    EVENT_SENT,
    EVENT_DELIVERED,
    EVENT_TIMER,
};

struct signal {
    int64_t time_ps;
    uint32_t target, value;
};

struct flight {
    int64_t time_ps;
    struct chunk chunk;
};

/* Of flights for EVENT_ARRIVAL, else of signals. The slot at `tail` holds NEVER_PS, so that a
 * reader needs no test for an empty ring. */
struct ring {
    char *head, *tail, *begin, *end;
    int64_t delay_ps;
    enum event_kind kind;
};

struct delay {
    int64_t time_ps;
    struct ring *ring; /* NULL: the heap */
};

struct timer {
    int64_t time_ps;
    uint64_t order; /* a sequence number, with the kind in its low byte */
    uint64_t argument;
};

/* A chunk that waits in a queue or for a heap event. */
struct parked {
    uint32_t next;
    struct chunk chunk;
};

struct events {
    int64_t now_ps;
    uint32_t ring_count;
    bool out_of_memory; /* an event, or anything else of the engine's, was lost */
    struct ring rings[RINGS_MAX];
    struct ring *ordered[RINGS_MAX];
    struct timer *heap; /* heap[0] holds NEVER_PS while it is empty */
    size_t heap_count, heap_capacity;
    uint64_t sequence;
    struct pool parked;
};

bool events_init(struct events *events);
void events_destroy(struct events *events);

/* A delay with a ring of its own, shared with its equals, for as long as rings last. */
struct delay events_common_delay(struct events *events, enum event_kind kind, int64_t delay_ps);

void events_at(struct events *events, int64_t time_ps, enum event_kind kind, uint64_t argument);
/* The event's argument is the chunk's index among the parked. */
void events_chunk_at(struct events *events, int64_t time_ps, enum event_kind kind,
                     const struct chunk *chunk);
struct timer events_pop_timer(struct events *events);
void ring_grow(struct events *events, struct ring *ring, size_t item_size);

static inline struct parked *parked_at(const struct events *events, uint32_t index)
{
    return (struct parked *)events->parked.items + index;
}

static inline struct chunk events_unpark(struct events *events, uint32_t index)
{
    struct chunk chunk = parked_at(events, index)->chunk;
    pool_give(&events->parked, sizeof(struct parked), index);
    return chunk;
}

static inline int64_t ring_next_ps(const struct ring *ring)
{
    return *(const int64_t *)ring->head;
}

static inline void ring_pop(struct ring *ring, size_t item_size)
{
    char *next = ring->head + item_size;
    ring->head = next == ring->end ? ring->begin : next;
}

/* Keeps the item just written at the tail. */
static inline void ring_commit(struct events *events, struct ring *ring, size_t item_size)
{
    char *next = ring->tail + item_size;
    next = next == ring->end ? ring->begin : next;
    if (UNLIKELY(next == ring->head)) {
        ring_grow(events, ring, item_size);
        return;
    }
    ring->tail = next;
    *(int64_t *)next = NEVER_PS;
}

static inline void events_signal(struct events *events, const struct delay *delay,
                                 enum event_kind kind, uint32_t target, uint32_t value)
{
    int64_t time_ps = events->now_ps + delay->time_ps;
    struct ring *ring = delay->ring;
    if (UNLIKELY(!ring)) {
        events_at(events, time_ps, kind, (uint64_t)value << 32 | target);
        return;
    }
    *(struct signal *)ring->tail = (struct signal){time_ps, target, value};
    ring_commit(events, ring, sizeof(struct signal));
}

/* The chunk will arrive over `lane`. */
static inline void events_fly(struct events *events, const struct delay *delay,
                              const struct chunk *chunk, uint32_t lane)
{
    int64_t time_ps = events->now_ps + delay->time_ps;
    struct ring *ring = delay->ring;
    if (UNLIKELY(!ring)) {
        struct chunk moved = *chunk;
        moved.lane = lane;
        events_chunk_at(events, time_ps, EVENT_ARRIVAL, &moved);
        return;
    }
    struct flight *flight = (struct flight *)ring->tail;
    flight->time_ps = time_ps;
    flight->chunk = *chunk;
    flight->chunk.lane = lane;
    ring_commit(events, ring, sizeof *flight);
}

/* The time of the next event, and its ring, which is NULL for the heap. */
static inline int64_t events_next(const struct events *events, struct ring **ring)
{
    int64_t next_ps = events->heap[0].time_ps;
    struct ring *first = NULL;
    for (uint32_t i = events->ring_count; i-- > 0;) {
        struct ring *candidate = events->ordered[i];
        int64_t time_ps = ring_next_ps(candidate);
        first = time_ps <= next_ps ? candidate : first;
        next_ps = MIN(time_ps, next_ps);
    }
    *ring = first;
    return next_ps;
}
