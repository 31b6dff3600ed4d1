/* The simulator as a workload sees it: sends and timers in, callbacks out. It knows no collectives.
 */
#pragma once

#include "base/warnings.h"
#include "sim/faults.h"
#include "sim/network.h"
#include "topo/fabric.h"

/* A chunk has at most this many packets, and at most 1 GiB. */
#define CHUNK_MAX_PACKETS 65535

/* The callbacks may send and set timers. None is called from inside engine_send(). */
struct engine_listener {
    void *context;
    void (*sent)(void *context, uint64_t token); /* its last bit has left the first port */
    void (*delivered)(void *context, uint64_t token);
    void (*timer)(void *context, uint64_t token);
    /* Called every few milliseconds of real time; false interrupts the run. May be NULL. */
    bool (*keep_going)(void *context);
};

struct vertex_pair {
    uint32_t from, to;
};

/* What it points to must outlive the engine. */
struct engine_setup {
    const struct fabric *fabric;
    const struct network_spec *network; /* after engine_resolve() */
    const struct fault_spec *faults;
    size_t fault_count;
    uint64_t seed;
    int64_t chunk_bytes; /* see engine_chunk_bytes() */
    /* Above 0, the fluid model takes the place of chunks where it applies; see sim/fluid/. */
    double fluid_resolution;
    int64_t time_limit_ps;             /* KEY_UNSET for none */
    uint32_t traffic_classes;          /* the highest in use, plus one */
    uint32_t idle_classes;             /* of those, how many are known not to be */
    bool endless_buffers;              /* no flow control, congestion control or overflow */
    const struct vertex_pair *watched; /* see sim/stats/flow_stats.h */
    size_t watched_count;
    struct engine_listener listener;
};

/* Fills in computed defaults, and checks the settings against each other and the fabric. Errors
 * carry whole key paths. */
bool engine_resolve(struct network_spec *network, struct fault_spec *faults, size_t fault_count,
                    const struct fabric *fabric, struct warnings *warnings, struct error *error);

/* Even without faults. */
bool network_loses_packets(const struct network_spec *network, const struct fabric *fabric,
                           uint32_t used_classes, bool endless_buffers);

/* Whether each port has room for a queue of each class, on each virtual channel. */
bool engine_check_classes(const struct fabric *fabric, uint32_t traffic_classes,
                          struct error *error);

/* The chunk used when `wanted_bytes` is asked for: a whole number of packets, at least one. */
int64_t engine_chunk_bytes(const struct network_spec *network, int64_t wanted_bytes);

struct engine;

struct engine *engine_create(const struct engine_setup *setup, struct error *error);
void engine_destroy(struct engine *engine);

/* A flow group gathers the traffic of one workload item. Its name seeds the hashes of its paths. */
uint32_t engine_open_flow_group(struct engine *engine, const char *name);

/* Sends with the same flow group, ends, channel and settings share a connection, which the first
 * one sets up. They leave and are delivered in order. A port serves its connections in turn, a
 * chunk each. */
struct send {
    uint32_t flow_group;
    uint32_t from, to; /* vertices; a send to itself is delivered at once */
    uint32_t channel;
    uint32_t settings; /* others give another connection, but the same hash */
    int64_t bytes;     /* 0 is a packet with only a header */
    uint64_t token;
    double rate_cap_Bps; /* 0 for none */
    double fifo_bytes;   /* the most that software sends in one idle round trip; 0 for no limit */
    /* The share of the rate of its NICs, or else of its GPUs' links, that software wastes. Nothing
     * else can use that time. */
    float end_loss;
    uint8_t traffic_class;
    bool via_rail;
    bool wants_sent;
};

/* Running out of memory in these ends the run, and engine_run() reports it. A run that has
 * been stopped takes no more sends, and answers false. */
bool engine_send(struct engine *engine, const struct send *send);
void engine_set_timer(struct engine *engine, int64_t delay_ps, uint64_t token);

int64_t engine_now_ps(const struct engine *engine);
/* When GPU work of this length ends if it starts at `start_ps`: later on a straggler. */
int64_t engine_work_end_ps(const struct engine *engine, uint32_t gpu_vertex, int64_t start_ps,
                           int64_t work_ps);
/* Its inverse: the work that the GPU does between two times. */
int64_t engine_work_done_ps(const struct engine *engine, uint32_t gpu_vertex, int64_t start_ps,
                            int64_t end_ps);
/* The time that a send would take alone on its path in a healthy fabric; 0 if it has none. */
int64_t engine_lone_time_ps(struct engine *engine, const struct send *send);
/* From a callback: makes engine_run() return ENDING_STOPPED, as when the caller has failed. */
void engine_stop(struct engine *engine);
/* By that, by keep_going() or for lack of memory. */
bool engine_is_stopped(const struct engine *engine);

enum ending {
    ENDING_IDLE, /* every send was delivered and every timer has fired */
    ENDING_DEADLOCK,
    ENDING_STALLED,
    ENDING_UNREACHABLE,
    ENDING_ABORTED, /* a connection ran out of retries */
    ENDING_TIME_LIMIT,
    ENDING_STOPPED,      /* by engine_stop() or keep_going() */
    ENDING_NEEDS_CHUNKS, /* the fluid model gave up */
};

/* Runs once, to the end. False only if memory ran out. */
bool engine_run(struct engine *engine, enum ending *ending, struct error *error);
