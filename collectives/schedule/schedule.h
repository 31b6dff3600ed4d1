/* A collective as transfers of blocks between endpoints, produced on demand. It knows no links. */
#pragma once

#include "base/keys/keys.h"
#include "base/layout.h"
#include "collectives/closed_form/gpu_costs.h"
#include "collectives/closed_form/link_limit.h"
#include "collectives/schedule/uneven.h"

enum collective {
    COLLECTIVE_ALLREDUCE,
    COLLECTIVE_ALLGATHER,
    COLLECTIVE_REDUCESCATTER,
    COLLECTIVE_ALLTOALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER, /* the size of these two is the root's buffer, with a shard for each rank */
    COLLECTIVE_SCATTER,
    COLLECTIVE_SENDRECV, /* each rank sends the whole size to the next */
};

const char *collective_name(enum collective collective);
bool collective_has_root(enum collective collective);
/* busbw over algbw, as nccl-tests defines it. */
double collective_busbw_factor(enum collective collective, double ranks);

/* The choices of an `algorithm` key. */
extern const struct kind *const algorithm_kinds[];

/* False if the algorithm has no schedule for this collective. `auto` and `nccl` have them all. */
bool algorithm_supports(const struct kind *algorithm, enum collective collective);
/* However small the buffer, and whatever the layout; 0 if the algorithm states no such number. */
double algorithm_least_transfers(const struct kind *kind, enum collective collective, double ranks);

/* What it points to must outlive the schedule. */
struct collective_request {
    enum collective collective;
    struct chosen algorithm; /* zeroed, it is `auto` */
    int64_t size_bytes;      /* the whole buffer, as in nccl-tests */
    uint32_t root;           /* index in the layout */
    const struct layout *layout;
    const struct gpu_costs *gpu;
    struct link_gauge gauge;
    const struct uneven_spec *uneven; /* of an all-to-all; may be NULL */
    /* A pipelined schedule widens its slices to stay near this many transfers, while its fill time
     * stays negligible, and a long ring skips steps. 0 keeps the natural schedule. */
    int64_t transfer_budget;
    int64_t packet_bytes; /* the most payload in a packet of the network */
    bool spreads;         /* the network takes each connection over all its paths */
};

/* An alpha-beta estimate with its working. */
struct closed_form {
    double time_s;
    double latency_s;    /* the alpha terms of time_s */
    const char *formula; /* "2(N-1)(a + M/NB)" */
    const char *inputs;  /* "N = 64, M = 16 GB, B = 50 GB/s, a = 2 us" */
};

enum handshake {
    HANDSHAKE_INLINE,
    HANDSHAKE_EAGER,
    HANDSHAKE_RENDEZVOUS,
};

#define SCHEDULE_MAX_PHASES 8
#define SCHEDULE_MAX_NOTES 10

struct schedule_facts {
    const char *algorithm; /* the one used, never "auto" */
    const char *detail;    /* "8 rings", or what a tuner chose; may be NULL */
    struct closed_form closed_form;
    double expected_s; /* the closed form, or more where a link that it hides binds */
    const char *notes[SCHEDULE_MAX_NOTES]; /* what the closed form hides; the rest NULL */
    const char *assumption; /* about hardware that the scenario does not claim; may be NULL */
    const char *phases[SCHEDULE_MAX_PHASES]; /* names; the rest NULL */
    double busbw_factor;
    bool reduces_in_network; /* in the switches of the layout's tree */
    int64_t launch_ps;       /* from a rank's call until executor_enter() */
    /* Above 0 if a step stands for several, and so carries no blocks that could be checked: the
     * share of its time that this may cost. */
    double skip_error_share;
    /* To size the work before a run; estimates will do. */
    double local_transfers, local_bytes, network_transfers, network_bytes;
    int64_t largest_transfer_bytes;
    enum handshake handshake;       /* of NCCL's messages between nodes */
    uint32_t network_flows_per_nic; /* the most connections that one NIC sends on at once */
};

/* Never changes once planned, so any number of runs may share it. Errors name the op's keys. */
struct schedule;

struct schedule *schedule_plan(const struct collective_request *request, struct error *error);
const struct schedule_facts *schedule_facts(const struct schedule *schedule);
void schedule_destroy(struct schedule *schedule);

/* Endpoints are the layout's ranks, then its reducers. Transfers with the same ends and channel
 * share a connection, and arrive in the order in which they were emitted. */
struct transfer {
    uint32_t from, to, channel;
    uint32_t first_block, block_count; /* what it carries, for the checker */
    uint32_t tag, sender_tag;          /* the schedule's own */
    int64_t bytes;                     /* payload */
    int64_t padding_bytes;             /* protocol flags that travel with it */
    int64_t delay_ps;                  /* software's time before it starts; delays overlap */
    float rate_cap_Bps;                /* of its connection; 0 for none */
    float fifo_bytes; /* the most that its connection sends in a round trip; 0 for no limit */
    float end_loss;   /* the share of its GPUs' or NICs' rate that software wastes */
    uint8_t phase;
    bool reduces;    /* the receiver folds it into its buffer before it counts as arrived */
    bool from_input; /* read from the rank's input, not from its running sum */
    bool via_rail;   /* takes the NVLink hop to the destination's rail */
    bool wants_sent; /* call executor_sent() when it has left */
};

/* The callbacks must not call back into the executor. */
struct executor_sink {
    void *context;
    void (*emit)(void *context, const struct transfer *transfer);
    /* The rank has its result and has emitted all its transfers; some may still be on their way. */
    void (*leave)(void *context, uint32_t rank);
    int64_t (*now_ps)(void *context); /* NULL where nothing is timed */
};

/* Emits every transfer once, in no order of time. */
void schedule_list(const struct schedule *schedule, struct executor_sink sink);

/* One run of a schedule. Transfers may arrive at a rank that has not yet entered. */
struct executor;

/* NULL if memory runs out. */
struct executor *executor_create(const struct schedule *schedule, struct executor_sink sink);
void executor_enter(struct executor *executor, uint32_t rank);
void executor_sent(struct executor *executor, const struct transfer *transfer);
void executor_arrived(struct executor *executor, const struct transfer *transfer);
void executor_destroy(struct executor *executor);
