/* What an algorithm is written against.
 *
 * An endpoint runs a few streams side by side. A stream is a list of steps, each of which may wait
 * for arrivals and then send blocks. A pure function gives step i, so a run keeps only a cursor
 * for each stream and a counter for each of its inboxes. */
#pragma once

#include "base/keys/units.h"
#include "collectives/closed_form/formulas.h"
#include "collectives/schedule/domains.h"
#include "collectives/schedule/schedule.h"

/* Holds until each of `width` inboxes of the stream, from `inbox` on, has had `count` arrivals. */
struct wait {
    uint32_t inbox, width, count;
};

struct address {
    uint32_t endpoint, stream, inbox;
};

struct schedule_step {
    struct wait wait;
    bool sends;
    bool streams;      /* goes on with a stream whose first send paid the protocol's delay */
    uint32_t round;    /* from 1, where a phase has rounds in turn that take different links */
    uint32_t bundled;  /* connections that this one stands for, each with the rate cap; 0 is 1 */
    struct address to; /* a send to one's own endpoint is a signal, and moves nothing */
    /* The runner fills in the ends, tags and costs. With `wants_sent`, the stream's next step
     * waits until this one has left. */
    struct transfer transfer;
};

struct shape {
    uint32_t streams, inboxes; /* inboxes of each stream */
};

/* Where a step stands. */
struct step_id {
    uint32_t endpoint, stream, index;
};

struct pattern {
    struct shape (*shape)(const struct schedule *schedule, uint32_t endpoint);
    /* Fills a zeroed step; false at every index past the stream's last. */
    bool (*step)(const struct schedule *schedule, struct step_id at, struct schedule_step *step);
};

/* What a protocol adds to each transfer at one level. Zeroed, it is ideal. */
struct hop_costs {
    int64_t delay_ps;
    double padding_share; /* of the payload */
    double rate_cap_Bps;  /* of a connection's own threads; 0 for none */
    double end_loss; /* the share of a GPU's or NIC's rate that is wasted, for all that uses it */
};

/* A domain's proxies post its messages for the network in turn. Zeroed, they take no time. */
struct posting {
    double message_bytes; /* a transfer stands for as many messages as it holds */
    double post_s;        /* for which one message holds them all */
};

/* Where an endpoint's cursors and counters lie in a run's arrays. */
struct endpoint {
    size_t first_stream, first_inbox;
    struct shape shape;
};

struct schedule {
    struct collective_request request;
    uint32_t ranks;
    struct domains domains;

    /* The algorithm's plan() fills these. */
    const struct pattern *pattern;
    const void *state;
    struct schedule_facts facts;
    struct hop_costs local_costs, network_costs;
    int64_t head_start_ps; /* taken off the delay of both */
    double fifo_bytes;     /* the most that a network connection sends in a round trip; 0 for any */
    double feed_cap_Bps;   /* of the payload of each step that `streams`; 0 for none */
    struct posting posting;
    bool uses_reducers;
    bool phases_overlap;
    bool sums_from_input; /* running sums start empty, and every input travels `from_input` */
    /* In an all-gather or reduce-scatter, block b is rank owners[b % owner_count]'s; NULL: b %
     * ranks. */
    const uint32_t *owners;
    uint32_t owner_count;
    uint32_t block_count;
    int64_t block_bytes, longer_blocks; /* the first blocks have one byte more */

    uint32_t endpoint_count;
    struct endpoint *endpoints; /* with one more, for the totals */
    struct arena arena;
    bool out_of_memory;
};

#define FOR(collective) (1U << COLLECTIVE_##collective)
#define FOR_SUMS_AND_GATHERS (FOR(ALLREDUCE) | FOR(ALLGATHER) | FOR(REDUCESCATTER))
#define FOR_ROOTED (FOR(BROADCAST) | FOR(REDUCE))
#define FOR_ROOT_SHARDS (FOR(GATHER) | FOR(SCATTER))
#define FOR_EXCHANGES (FOR(ALLTOALL) | FOR_ROOT_SHARDS | FOR(SENDRECV))
#define FOR_ALL (FOR_SUMS_AND_GATHERS | FOR_ROOTED | FOR_EXCHANGES)

struct algorithm {
    struct kind kind;
    unsigned collectives; /* FOR() of each */
    /* Called for two ranks or more. An input error says why it does not fit this group. */
    bool (*plan)(struct schedule *schedule, const void *params, struct error *error);
    /* Whether `auto` should weigh it, with `auto_params`. NULL: never. */
    bool (*suits_auto)(const struct schedule *schedule);
    const void *auto_params;
    /* See algorithm_least_transfers(). May be NULL. */
    double (*least_transfers)(enum collective collective, double ranks);
};

extern const struct algorithm ring_algorithm, tree_algorithm, hierarchical_algorithm,
    direct_algorithm, pxn_algorithm, leader_algorithm, double_tree_algorithm,
    halving_doubling_algorithm, torus_algorithm, nvls_algorithm, sharp_algorithm, nccl_algorithm;

#define CHANNELS_MAX 256
#define SLICES_MAX 65536
#define COUNT_AUTO KEY_WORD(0)
extern const char *const auto_word[];

bool suits_always(const struct schedule *schedule);

/* Planning. The three that allocate set `out_of_memory`, which is checked after plan(). */
void *plan_alloc(struct schedule *schedule, size_t count, size_t item_size);
const char *plan_text(struct schedule *schedule, struct label label);
PRINTF_LIKE(2) void plan_note(struct schedule *schedule, const char *format, ...);
/* Cuts the buffer into near-equal blocks. */
bool plan_blocks(struct schedule *schedule, uint64_t count, struct error *error);
/* Slices for a pipeline `depth` hops deep that carries `bytes`, at `transfers` a slice. With
 * `natural_bytes` 0 they are as fine as is worth while. */
uint32_t plan_slices(const struct schedule *schedule, int64_t bytes, int64_t natural_bytes,
                     uint32_t depth, double transfers);
/* Whether connections that each send `each_bytes` in step are to be simulated as one. */
bool plan_bundles(const struct schedule *schedule, double each_bytes);
/* Names the phases of a schedule that has one for each half. */
void plan_phases(struct schedule *schedule, const char *summing, const char *spreading);
/* Adds to the estimate of the work. */
void plan_traffic(struct schedule *schedule, bool network, double transfers, double each_bytes);
/* `inputs` follows M in the list. */
PRINTF_LIKE(5)
void plan_closed_form(struct schedule *schedule, double latency_s, double bandwidth_s,
                      const char *formula, const char *inputs, ...);

/* The links of a level, for a closed form. The network's latency starts at 0: stretch_alpha()
 * raises it to that of the longest path used. */
struct alpha_beta local_link(const struct schedule *schedule);
struct alpha_beta nic_link(const struct schedule *schedule);
void stretch_alpha(const struct schedule *schedule, uint32_t from, uint32_t to,
                   struct alpha_beta *link);
/* For a chain of `hops` of which only `crossings` go between sites: turns the longest hop's latency
 * into the mean, and says so. */
void spread_distance(struct schedule *schedule, double crossings, double hops,
                     struct alpha_beta *link);
/* The slowest level that the group spans, at its longest path. */
struct alpha_beta outer_link(const struct schedule *schedule);
/* "B = 50 GB/s, a = 2 us", with `mark` after each letter. */
struct label link_inputs(struct alpha_beta link, const char *mark);
/* Where each rank sends to the one `stride` places on, the hops that leave a node. */
struct nic_use {
    uint32_t most_hops;   /* that one NIC sends or receives */
    uint32_t fewest_nics; /* by which one node sends */
};

struct nic_use nic_use_at_stride(const struct schedule *schedule, uint32_t stride);
/* Divides B among the `users` of one NIC, such as "ranks", and says so. */
void share_nic(struct schedule *schedule, uint32_t count, const char *users,
               struct alpha_beta *link);
/* The most ranks that share one NIC. */
uint32_t ranks_per_nic(const struct schedule *schedule);

/* A cap of 0 is none. */
static inline double lower_cap_Bps(double one_Bps, double other_Bps)
{
    return one_Bps > 0 && other_Bps > 0 ? MIN(one_Bps, other_Bps) : MAX(one_Bps, other_Bps);
}

static inline double size_of(const struct schedule *schedule)
{
    return (double)schedule->request.size_bytes;
}

static inline bool spans_network(const struct schedule *schedule)
{
    return schedule->domains.count > 1;
}

static inline bool crosses_network(const struct schedule *schedule, uint32_t from, uint32_t to)
{
    return schedule->domains.index_of[from] != schedule->domains.index_of[to];
}

static inline bool crosses_sites(const struct schedule *schedule, uint32_t from, uint32_t to)
{
    return domain_of(&schedule->domains, from)->site != domain_of(&schedule->domains, to)->site;
}

/* crosses_network() for any two endpoints, switches included. */
static inline bool leaves_domain(const struct schedule *schedule, uint32_t from, uint32_t to)
{
    uint32_t rank = MIN(from, to), other = MAX(from, to);
    if (other < schedule->ranks) {
        return crosses_network(schedule, rank, other);
    }
    return rank >= schedule->ranks ||
           schedule->request.layout->locations[rank].nvswitch != other - schedule->ranks;
}

/* Most collectives are a half that sums, a half that spreads, or both. */
static inline bool has_summing_half(const struct schedule *schedule)
{
    return (1U << schedule->request.collective) &
           (FOR(ALLREDUCE) | FOR(REDUCESCATTER) | FOR(REDUCE));
}

static inline bool has_spreading_half(const struct schedule *schedule)
{
    return (1U << schedule->request.collective) &
           (FOR(ALLREDUCE) | FOR(ALLGATHER) | FOR(BROADCAST));
}

static inline uint32_t halves(const struct schedule *schedule)
{
    return schedule->request.collective == COLLECTIVE_ALLREDUCE ? 2 : 1;
}

/* The whole buffer goes to the root, or from it. */
static inline bool is_rooted(const struct schedule *schedule)
{
    return (1U << schedule->request.collective) & FOR_ROOTED;
}

/* A gather or a scatter. The blocks are the ranks' in equal runs, starting with the root's. */
static inline bool moves_root_shards(const struct schedule *schedule)
{
    return (1U << schedule->request.collective) & FOR_ROOT_SHARDS;
}

static inline int64_t blocks_bytes(const struct schedule *schedule, uint32_t first, uint32_t count)
{
    int64_t longer = MIN(schedule->longer_blocks - first, (int64_t)count);
    return schedule->block_bytes * count + MAX(longer, 0);
}

static inline void step_signal(struct schedule_step *step, struct address to)
{
    step->sends = true;
    step->to = to;
}

static inline void step_send(const struct schedule *schedule, struct schedule_step *step,
                             struct address to, uint32_t first_block, uint32_t block_count)
{
    step_signal(step, to);
    step->transfer.first_block = first_block;
    step->transfer.block_count = block_count;
    step->transfer.bytes = blocks_bytes(schedule, first_block, block_count);
}
