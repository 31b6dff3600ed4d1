/* Turns the tuner's choice into a schedule, with NCCL 2.30.7's chunk sizes (src/enqueue.cc).
 *
 * Software costs come in three sorts. Latency delays a transfer and overlaps with others. A
 * channel's threads are its own, and cap the rate of its connections. What the protocol wastes of
 * a GPU's links or of a NIC is lost to all that runs on them. */
#include "collectives/nccl/kernels.h"

#include <math.h>

#include "collectives/algorithms/node_trees.h"
#include "collectives/algorithms/ring.h"
#include "collectives/algorithms/ring_order.h"
#include "collectives/nccl/protocol.h"
#include "collectives/nccl/proxy.h"

/* The fewest nodes whose tree has one with two children. */
#define FORKING_NODES 4

static double local_payload_Bps(const struct schedule *schedule)
{
    double efficiency = schedule->request.layout->local.efficiency;
    return local_link(schedule).rate_Bps * (efficiency > 0 ? efficiency : 1);
}

/* How one connection is used. */
struct usage {
    double channels;    /* that it stands for */
    double slice_bytes; /* of each of them */
    double link_share;  /* of NVLink that it can have when all channels are busy */
    double efficiency;  /* of NVLink, but for the fences */
};

static void set_costs(struct schedule *schedule, const struct nccl_plan *plan, struct usage usage)
{
    enum nccl_protocol protocol = plan->choice.protocol;
    const struct protocol_costs *costs = &costs_of(schedule)->protocols[protocol];
    double flags = protocols[protocol].flag_share;
    double threads_Bps = usage.channels * channel_rate_Bps(schedule, protocol) * (1 + flags);
    double link_Bps = usage.link_share * usage.efficiency * local_payload_Bps(schedule);
    double fence_s_per_byte = protocol == NCCL_SIMPLE
                                  ? ps_to_s(costs_of(schedule)->slice_ps) /
                                        (usage.channels * fmax(usage.slice_bytes, 32 * KIB))
                                  : 0;
    double cap_Bps = cap_or_none(1 / (1 / fmin(threads_Bps, link_Bps) + fence_s_per_byte));
    schedule->local_costs = (struct hop_costs){
        costs->hop_ps, flags, cap_Bps, 1 - usage.efficiency / (1 + link_Bps * fence_s_per_byte)};
    int64_t staging_ps = copy_ps(schedule, protocol, usage.slice_bytes);
    schedule->network_costs =
        (struct hop_costs){costs->network_hop_ps + staging_ps, flags, cap_or_none(threads_Bps), 0};
    set_fifo(schedule, usage.channels * (double)protocols[protocol].chunk_bytes);
    proxy_charge(schedule, (struct messages){protocol, usage.slice_bytes, plan->channels,
                                             plan->choice.method == NCCL_TREE});
}

static uint32_t channels_earned(const struct schedule *schedule, const struct nccl_plan *plan,
                                int64_t each_bytes)
{
    int64_t earned = schedule->request.size_bytes / each_bytes;
    if (plan->channels_forced || earned >= plan->graphs.channels) {
        return plan->graphs.channels;
    }
    return (uint32_t)MAX(earned, 1);
}

/* A slice that was widened to save work stands for a train of NCCL's own, whose head would have
 * moved on sooner. That time is taken off each hop's latency, as far as it goes. A connection sends
 * `slices` in all. */
static void allow_for_widening(struct schedule *schedule, double natural_bytes, uint32_t slices)
{
    const struct closed_form *form = &schedule->facts.closed_form;
    double added_share = 1 - natural_bytes / (double)MAX(schedule->block_bytes, 1);
    schedule->head_start_ps =
        s_to_ps(fmax(added_share, 0) * (form->time_s - form->latency_s) / slices);
}

/* LL's rounds are so short that latency bounds them. One that stands for several, to save work,
 * takes the latency of each. */
static void allow_for_merged_rounds(struct schedule *schedule, double merged)
{
    double share = spans_network(schedule) ? schedule->domains.count / (double)schedule->ranks : 0;
    int64_t local_ps = schedule->local_costs.delay_ps + s_to_ps(local_link(schedule).latency_s);
    uint32_t on_same_rail = MIN(schedule->domains.largest, schedule->ranks - 1);
    int64_t network_ps = schedule->network_costs.delay_ps +
                         layout_latency_ps(schedule->request.layout, 0, on_same_rail);
    schedule->head_start_ps =
        -(int64_t)((merged - 1) * (share * (double)network_ps + (1 - share) * (double)local_ps));
}

/* Sets the rounds and slices of a ring that is no chain, and returns NCCL's own slice. */
static double cut_ring(const struct schedule *schedule, enum nccl_protocol protocol,
                       int64_t share_bytes, struct ring_setup *setup)
{
    int64_t ranks = schedule->ranks;
    int64_t round_bytes =
        ranks * protocols[protocol].chunk_bytes * (protocol == NCCL_SIMPLE ? 4 : 1);
    int64_t piece_bytes = share_bytes / divide_up(share_bytes, round_bytes) / ranks;
    /* Between nodes LL128 overlaps its hops too, by forwarding data as it lands. */
    bool overlaps = protocol == NCCL_SIMPLE || (protocol == NCCL_LL128 && spans_network(schedule));
    uint32_t slices = overlaps && piece_bytes > 32 * KIB ? 2 : 1;
    /* The links idle while the first piece is copied in and the last out. A hop between nodes pays
     * for its own copy. */
    double network_share = spans_network(schedule) ? schedule->domains.count / (double)ranks : 0;
    setup->start_ps = copy_ps(schedule, protocol, 2 * (double)piece_bytes * (1 - network_share));
    /* A ring has no pipeline to fill, so it bears any widening. */
    double transfers = (double)(ranks * ranks) * setup->channels * halves(schedule) * slices;
    setup->rounds = plan_slices(schedule, share_bytes, round_bytes, 0, transfers);
    setup->slices = slices;
    return (double)piece_bytes / slices;
}

/* Simple holds a whole chunk at every hop of a chain. The others pass data on as it lands, and only
 * the proxy holds a chunk, once a node. Slices that add up to a chunk over a node's hops stand in
 * for that. */
static int64_t chain_slice_bytes(const struct schedule *schedule, enum nccl_protocol protocol,
                                 int64_t share_bytes)
{
    int64_t chunk_bytes = MIN(share_bytes, protocols[protocol].chunk_bytes);
    int64_t parts = (int64_t)schedule->domains.largest * (spans_network(schedule) ? 1 : 4);
    return protocol == NCCL_SIMPLE ? chunk_bytes : MAX(divide_up(chunk_bytes, parts), 512);
}

static bool plan_rings(struct schedule *schedule, struct nccl_plan *plan, struct error *error)
{
    enum nccl_protocol protocol = plan->choice.protocol;
    const struct domains *domains = &schedule->domains;
    int64_t ranks = schedule->ranks, chunk_bytes = protocols[protocol].chunk_bytes;
    plan->channels = channels_earned(
        schedule, plan, protocols[protocol].channel_bytes * (protocol == NCCL_LL ? ranks : 1));
    int64_t share_bytes = MAX(schedule->request.size_bytes / plan->channels, 1);
    /* In one node all channels take the same links in step, and one connection stands for them;
     * on a mesh, one for each of its rings. */
    uint32_t paths = MIN(plan->channels, MAX(plan->graphs.rails, 1));
    struct ring_setup setup = {.channels = spans_network(schedule) ? plan->channels : paths,
                               .rails = plan->graphs.rails,
                               .rounds = 1,
                               .no_relay = !plan->pxn};
    struct usage usage = {(double)plan->channels / setup.channels, 0, 1.0 / setup.channels, 1};
    if (is_rooted(schedule)) {
        usage.slice_bytes = (double)MIN(share_bytes, chunk_bytes);
        setup.slices =
            plan_slices(schedule, share_bytes, chain_slice_bytes(schedule, protocol, share_bytes),
                        schedule->ranks, (double)setup.channels * (double)ranks);
    } else {
        usage.slice_bytes = cut_ring(schedule, protocol, share_bytes, &setup);
    }
    if (domains->largest > 1 && paths == domains->largest && !is_on_mesh(schedule)) {
        usage.link_share *= domains->largest / (domains->largest - 1.0); /* one leaves by the NIC */
    }
    set_costs(schedule, plan, usage);
    if (!rings_plan(schedule, setup, error)) {
        return false;
    }
    double merged = (double)divide_up(share_bytes, ranks * chunk_bytes) / setup.rounds;
    if (!is_rooted(schedule) && protocol == NCCL_LL && merged > 1) {
        allow_for_merged_rounds(schedule, merged);
    } else if (!is_rooted(schedule) && setup.slices == 1) {
        allow_for_widening(schedule, (usage.slice_bytes + 1) * usage.channels,
                           halves(schedule) * (schedule->ranks - 1) * setup.rounds);
    }
    return true;
}

/* Halves a chunk while it is above `floor_bytes` and `bytes` makes fewer than `count` of it. */
static int64_t shrunk(int64_t chunk_bytes, double bytes, double count, int64_t floor_bytes)
{
    while (chunk_bytes > floor_bytes && bytes < count * (double)chunk_bytes) {
        chunk_bytes /= 2;
    }
    return chunk_bytes;
}

static int64_t tree_chunk_bytes(const struct schedule *schedule, const struct nccl_plan *plan)
{
    double nodes = schedule->domains.count, gpus = schedule->ranks / nodes;
    double share_bytes = size_of(schedule) / plan->channels;
    int64_t chunk_bytes = protocols[plan->choice.protocol].chunk_bytes;
    if (plan->choice.method == NCCL_COLLNET_CHAIN) {
        chunk_bytes = shrunk(chunk_bytes / 2, share_bytes, 64 * gpus, 128 * KIB);
        chunk_bytes = shrunk(chunk_bytes, share_bytes, 8 * gpus, 64 * KIB);
        return shrunk(chunk_bytes, share_bytes, gpus, 32 * KIB);
    }
    if (plan->choice.method == NCCL_COLLNET_DIRECT) {
        /* A channel takes a chunk for every head in each turn. */
        double heads = plan->graphs.nvls.orderings, turn = heads * fmin(heads, 2);
        chunk_bytes = shrunk(chunk_bytes, share_bytes, 64 * turn, 128 * KIB);
        return shrunk(chunk_bytes, share_bytes, 8 * turn, 32 * KIB);
    }
    if (plan->choice.protocol != NCCL_LL128) {
        return chunk_bytes;
    }
    double steps = 1 + floor(log2(nodes)) + gpus / 10;
    chunk_bytes = shrunk(chunk_bytes, share_bytes, 64 * steps / gpus, 128 * KIB);
    return shrunk(chunk_bytes, share_bytes, 16 * steps / gpus, 32 * KIB);
}

static bool plan_node_trees(struct schedule *schedule, struct node_trees trees, struct error *error)
{
    if (!node_trees_plan(schedule, trees, error)) {
        return false;
    }
    allow_for_widening(schedule, (double)trees.slice_bytes, schedule->block_count / trees.lanes);
    return true;
}

/* Where NVLink outruns the NICs, CollNet gets half as many channels again (graph/connect.cc). */
static void add_collnet_channels(const struct schedule *schedule, struct nccl_plan *plan)
{
    struct nccl_graphs *graphs = &plan->graphs;
    if (!plan->channels_forced && schedule->domains.largest > 1 &&
        graphs->tree.local_rate > graphs->tree.network_rate) {
        graphs->channels = MIN(graphs->channels * 3 / 2, NCCL_MAX_CHANNELS);
    }
}

static bool is_widened(const struct schedule *schedule, int64_t natural_bytes)
{
    return schedule->block_bytes > 2 * natural_bytes;
}

/* The threads that meet the network sum for all of a node's children, and copy to all. They hold
 * the whole tree to their rate, which only more channels raise. A lone chunk was measured to cross
 * a hop faster, so the leaves feed all later ones at that rate; widened slices keep to it all the
 * way, or they would fill the switches' buffers. */
static void cap_tree_channels(struct schedule *schedule, int64_t natural_bytes)
{
    const struct nccl_costs *costs = costs_of(schedule);
    struct hop_costs *hop = &schedule->network_costs;
    schedule->feed_cap_Bps =
        fmax(schedule->domains.count >= FORKING_NODES ? costs->fork_channel_rate_Bps
                                                      : costs->tree_channel_rate_Bps,
             0);
    if (is_widened(schedule, natural_bytes)) {
        hop->rate_cap_Bps =
            lower_cap_Bps(hop->rate_cap_Bps, schedule->feed_cap_Bps * (1 + hop->padding_share));
    }
}

/* While a chain fills and drains its chunks go one way only, so a channel has `load` times its
 * usual share of the link. With Simple's whole chunks, that is most of a long chain's latency. */
static void speed_up_filling(struct schedule *schedule, enum nccl_protocol protocol, double load)
{
    double *cap_Bps = &schedule->local_costs.rate_cap_Bps;
    if (protocol == NCCL_SIMPLE) {
        *cap_Bps = fmin(*cap_Bps * load, channel_rate_Bps(schedule, protocol));
    }
}

static bool plan_trees(struct schedule *schedule, struct nccl_plan *plan, struct error *error)
{
    enum nccl_protocol protocol = plan->choice.protocol;
    double efficiency = costs_of(schedule)->tree_efficiency;
    if (plan->choice.method != NCCL_TREE) {
        add_collnet_channels(schedule, plan);
        efficiency *= costs_of(schedule)->collnet_efficiency;
    }
    plan->channels = channels_earned(schedule, plan, protocols[protocol].channel_bytes);
    struct node_trees trees = {
        .between = plan->choice.method == NCCL_TREE ? BETWEEN_DOUBLE_TREE : BETWEEN_SWITCHES,
        .inside = plan->choice.method == NCCL_COLLNET_DIRECT ? INSIDE_STAR : INSIDE_CHAIN,
        .lanes = plan->channels,
        .first_tree_lanes = MIN(plan->channels, (plan->graphs.channels + 1) / 2),
        .slice_bytes = tree_chunk_bytes(schedule, plan),
    };
    double load = fmax(node_trees_local_load(schedule, trees), 1);
    set_costs(schedule, plan,
              (struct usage){1, fmin((double)trees.slice_bytes, size_of(schedule) / plan->channels),
                             1 / load / plan->channels, efficiency});
    if (plan->choice.method == NCCL_TREE) {
        speed_up_filling(schedule, protocol, load);
    }
    set_fifo(schedule, (double)trees.slice_bytes);
    if (protocol != NCCL_SIMPLE && schedule->domains.largest > 2) {
        /* Along a chain these forward data as it lands, which short slices stand in for. */
        trees.slice_bytes /= 4;
    }
    if (!plan_node_trees(schedule, trees, error)) {
        return false;
    }
    if (plan->choice.method == NCCL_TREE && spans_network(schedule)) {
        cap_tree_channels(schedule, trees.slice_bytes);
    }
    return true;
}

/* The GPUs of one board. NVLS was measured to gain latency in larger domains. */
#define NVLS_IN_STEP 8U

struct nvls_tuning {
    uint32_t channels;
    int64_t tree_chunk_bytes; /* the largest */
};

/* From src/transport/nvls.cc. A NIC is taken to share a PCIe switch with its GPU, unless the CPU is
 * a Grace. */
static struct nvls_tuning tune_nvls(const struct schedule *schedule)
{
    const struct nccl_costs *costs = costs_of(schedule);
    uint32_t nodes = schedule->domains.count, gpus = schedule->domains.smallest;
    double nic_Bps = nic_link(schedule).rate_Bps;
    int64_t usual_bytes = (nodes >= 4 ? 64 : 128) * KIB;
    if (costs->generation != NCCL_BLACKWELL) {
        return (struct nvls_tuning){16, usual_bytes};
    }
    if (nodes == 1 || nic_Bps < 48e9) {
        return (struct nvls_tuning){nodes == 1 ? 24 : 32, usual_bytes};
    }
    if (nodes == 2) {
        return (struct nvls_tuning){32, (gpus <= 4 ? 256 : gpus < 16 ? 128 : 64) * KIB};
    }
    if (nic_Bps < 96e9) {
        return (struct nvls_tuning){24, (costs->cpu == NCCL_CPU_ARM ? 128 : 64) * KIB};
    }
    return gpus <= 8 ? (struct nvls_tuning){24, 256 * KIB}
                     : (struct nvls_tuning){32, (gpus < 32 ? 128 : 64) * KIB};
}

/* Of one channel, for one head. */
static int64_t nvls_chunk_bytes(const struct schedule *schedule, const struct nccl_plan *plan)
{
    double share_bytes = size_of(schedule) / plan->channels / plan->graphs.nvls.orderings;
    if (plan->choice.method == NCCL_NVLS) {
        int64_t chunk_bytes = shrunk(128 * KIB, share_bytes, 64, 64 * KIB);
        return shrunk(shrunk(chunk_bytes, share_bytes, 8, 32 * KIB), share_bytes, 2, 16 * KIB);
    }
    int64_t chunk_bytes = shrunk(tune_nvls(schedule).tree_chunk_bytes, share_bytes, 16, 128 * KIB);
    return shrunk(shrunk(chunk_bytes, share_bytes, 4, 64 * KIB), share_bytes, 1, 32 * KIB);
}

/* A channel's threads copy every byte in and out, which binds if there are few of them. */
static double nvls_channel_Bps(const struct schedule *schedule)
{
    double rate_Bps = costs_of(schedule)->nvls.channel_rate_Bps;
    return rate_Bps > 0 ? rate_Bps : channel_rate_Bps(schedule, NCCL_SIMPLE);
}

/* What a large domain adds to a pass through the switch. */
struct nvls_lag {
    int64_t heads_ps; /* further heads lengthen a channel's synchronising, however small the size */
    int64_t drift_ps; /* a sum waits for the last GPU, behind by a share of what the FIFOs hold */
};

static struct nvls_lag nvls_lag_of(const struct schedule *schedule, uint32_t heads, double queued_s)
{
    const struct nvls_costs *costs = &costs_of(schedule)->nvls;
    uint32_t further_heads = MAX(heads, NVLS_IN_STEP) - NVLS_IN_STEP;
    uint32_t further_gpus = MAX(schedule->domains.largest, NVLS_IN_STEP) - NVLS_IN_STEP;
    return (struct nvls_lag){further_heads * costs->chunk_ps,
                             s_to_ps(further_gpus * costs->lag_share * queued_s)};
}

/* Where the trees fork, four connections share a head's NIC, and NCCL's chunks take turns on it.
 * Two children that sent widened slices at the full rate would fill the switches' buffers, and stop
 * others' traffic. So each keeps to its quarter, with a little over to catch up. */
static void pace_widened_slices(struct schedule *schedule, int64_t natural_bytes)
{
    if (schedule->domains.count >= FORKING_NODES && is_widened(schedule, natural_bytes)) {
        schedule->network_costs.rate_cap_Bps = 1.05 * nic_link(schedule).rate_Bps / 4;
    }
}

/* Every channel serves every head, in step, so a lane stands for all channels of one head and
 * tree. The switch forwards data as it comes, which half-chunks stand in for. */
static bool plan_nvls(struct schedule *schedule, struct nccl_plan *plan, struct error *error)
{
    const struct nccl_costs *costs = costs_of(schedule);
    bool tree = plan->choice.method == NCCL_NVLS_TREE, many = spans_network(schedule);
    uint32_t heads = plan->graphs.nvls.orderings;
    plan->channels = plan->channels_forced ? plan->graphs.channels : tune_nvls(schedule).channels;
    double turn_bytes = (double)nvls_chunk_bytes(schedule, plan) * plan->channels * heads;
    struct node_trees trees = {
        .between = many && !tree ? BETWEEN_SWITCHES : BETWEEN_DOUBLE_TREE,
        .inside = INSIDE_SWITCH,
        .lanes = tree ? 2 * heads : heads,
        .first_tree_lanes = heads,
    };
    trees.slice_bytes = (int64_t)ceil(fmin(turn_bytes, size_of(schedule)) / trees.lanes / 2);
    double efficiency = costs->nvls.efficiency * (many ? costs->nvls.tree_efficiency : 1);
    double wire_s =
        turn_bytes * node_trees_local_load(schedule, trees) / local_payload_Bps(schedule);
    /* In one domain the wait for further heads overlaps with copying. Between domains fewer threads
     * are left to copy, and it shows. */
    uint32_t waits = many ? heads : MIN(heads, NVLS_IN_STEP);
    double turn_s = waits * ps_to_s(costs->nvls.chunk_ps) + wire_s / efficiency;
    /* A lane has only its share of the channels' threads, however idle the link. */
    double threads_Bps = fmin(turn_bytes / turn_s, plan->channels * nvls_channel_Bps(schedule));
    double queued_s = fmin(size_of(schedule), FIFO_SLOTS * turn_bytes) / threads_Bps;
    struct nvls_lag lag = nvls_lag_of(schedule, heads, queued_s);
    schedule->local_costs = (struct hop_costs){costs->nvls.hop_ps + lag.heads_ps + lag.drift_ps, 0,
                                               threads_Bps / trees.lanes, 1 - wire_s / turn_s};
    /* A head goes through the switch at every level. It sums only on the way up, so the two ways
     * share one drift. */
    schedule->network_costs.delay_ps =
        costs->protocols[NCCL_SIMPLE].network_hop_ps + (tree ? lag.heads_ps + lag.drift_ps / 2 : 0);
    set_fifo(schedule, turn_bytes / trees.lanes);
    double connections = (double)plan->channels * heads;
    proxy_charge(schedule,
                 (struct messages){NCCL_SIMPLE, fmin(turn_bytes, size_of(schedule)) / connections,
                                   connections, tree});
    if (!plan_node_trees(schedule, trees, error)) {
        return false;
    }
    if (tree) {
        pace_widened_slices(schedule, trees.slice_bytes);
    }
    return true;
}

bool nccl_plan_collective(struct schedule *schedule, struct nccl_plan *plan, struct error *error)
{
    switch (plan->choice.method) {
    case NCCL_RING:
        return plan_rings(schedule, plan, error);
    case NCCL_NVLS:
    case NCCL_NVLS_TREE:
        return plan_nvls(schedule, plan, error);
    case NCCL_PAT:
        plan->channels = channels_earned(schedule, plan, protocols[NCCL_SIMPLE].channel_bytes);
        set_costs(
            schedule, plan,
            (struct usage){1, fmin(size_of(schedule) / schedule->ranks / plan->channels, 512 * KIB),
                           1.0 / plan->channels, 1});
        return pat_plan(schedule, plan->channels, error);
    default:
        return plan_trees(schedule, plan, error);
    }
}
