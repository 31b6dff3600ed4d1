/* The packet path: a chunk arrives, queues if it must, and is sent on. */
#pragma once

#include "sim/state.h"

/* Runs the ring's events of this instant. */
void forward_drain(struct engine *engine, struct ring *ring);
/* Runs an event of the kinds that have rings, which went to the heap. */
void forward_timer(struct engine *engine, enum event_kind kind, uint64_t argument);

/* Gives a lane a chunk that was made at its own vertex. */
void forward_inject(struct engine *engine, uint32_t lane, const struct chunk *chunk);

/* Starts the port's next frame, if it is free and has one. */
void port_wake(struct engine *engine, uint32_t port);
/* Ends one of the port's holds. */
void port_release(struct engine *engine, uint32_t port);

/* Counts a chunk's packets as lost, and frees what it carries. */
void chunk_lose(struct engine *engine, const struct chunk *chunk);
/* Call when the port's link or watchdog changes what it drops. */
void port_update_drops(struct engine *engine, uint32_t port);
