/* NCCL's ranking of algorithms and protocols: the lowest latency + size / rate wins.
 * The figures are those of NCCL 2.30.7 (src/graph/tuning.cc), in microseconds and GB/s. */
#include "collectives/nccl/tuner.h"

#include <math.h>

#include "collectives/algorithms/node_trees.h"

#define COLLNET_MAX_GPUS 8

/* Each by protocol. */
struct latencies {
    double base[NCCL_PROTOCOL_COUNT];
    double nvlink[NCCL_PROTOCOL_COUNT], pcie[NCCL_PROTOCOL_COUNT], network[NCCL_PROTOCOL_COUNT];
};

static const struct latencies ring_latencies = {
    {6.6, 14, 8.4}, {0.6, 1.9, 3.4}, {1, 2.5, 5.7}, {2.7, 4, 14}};
static const struct latencies tree_latencies = {
    {6.8, 14, 8.4}, {0.6, 1.25, 4}, {1, 1.9, 4}, {5, 8.5, 14}};

/* The arrays are for one node, two, and more. All but `ll` limit one ordering. */
static const struct limits {
    double ll, ring_ll128, tree[3], tree_ll128[3], nvls_tree[3], nvls_share;
} limits_by_generation[] = {
    {87.7, 20, {24, 23.6, 17.8}, {20, 20, 20}, {0, 57.7, 45.5}, 0.85},
    {141, 36.7, {38.7, 41.4, 36}, {36.7, 36.7, 29}, {0, 57.7, 45.5}, 0.85},
    {282, 40, {70, 42.8, 24}, {55.6, 31.67, 20}, {0, 96, 80}, 0.74},
};

/* The tuner's discount on trees, in tenths, for each doubling from 64 B. */
static const uint8_t tree_tenths[NCCL_PROTOCOL_COUNT][24] = {
    {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 10},
    {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10, 10},
    {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9, 9},
};

/* The group as the tuner sees it. */
struct op_run {
    const struct schedule *schedule;
    const struct nccl_graphs *graphs;
    const struct nccl_costs *host;
    const struct limits *limits;
    enum nccl_protocol protocol;
    double ranks, nodes, gpus, levels;
    size_t span; /* index into the arrays of `limits` */
};

struct estimate {
    double latency_us, rate;
};

static bool is_behind_cpu(const struct schedule *schedule)
{
    return spans_network(schedule) && schedule->request.gpu->nccl.nic_behind_cpu;
}

static double local_hop_us(const struct op_run *op_run, const struct latencies *table)
{
    return (op_run->schedule->request.layout->has_nvlink ? table->nvlink
                                                         : table->pcie)[op_run->protocol];
}

static double ll_limit(const struct op_run *op_run)
{
    static const double by_cpu[2][2] = {{39, 20.4}, {22.5, 19}};
    return op_run->span == 0 ? op_run->limits->ll
                             : by_cpu[op_run->host->cpu == NCCL_CPU_AMD][op_run->span - 1];
}

static double graph_rate(const struct op_run *op_run, struct nccl_graph graph)
{
    return graph.orderings * (op_run->nodes <= 2 ? graph.local_rate : graph.network_rate);
}

static double tree_discount(const struct op_run *op_run, uint32_t doublings)
{
    uint64_t cells = (uint64_t)op_run->schedule->request.size_bytes / 64;
    uint32_t index = cells > 0 ? log2_up(cells + 1) - 1 : 0;
    return index < doublings ? tree_tenths[op_run->protocol][index] / 10.0 : 1;
}

static struct estimate rank_ring(const struct op_run *op_run)
{
    const struct schedule *schedule = op_run->schedule;
    bool simple = op_run->protocol == NCCL_SIMPLE;
    double rate = graph_rate(op_run, op_run->graphs->ring);
    if (op_run->protocol == NCCL_LL) {
        rate = fmin(rate / 2, ll_limit(op_run));
    } else if (op_run->protocol == NCCL_LL128) {
        rate = fmin(0.92 * rate, op_run->graphs->ring.orderings * op_run->limits->ring_ll128);
    }
    double base_us = ring_latencies.base[op_run->protocol],
           local_us = local_hop_us(op_run, &ring_latencies);
    if (is_rooted(schedule)) {
        /* The tuner counts every hop only where the rings differ in their order. */
        double hop_us = op_run->nodes > 1 ? ring_latencies.network[op_run->protocol] : local_us;
        return (struct estimate){base_us + (op_run->graphs->rails > 1 ? op_run->ranks : 1) * hop_us,
                                 rate};
    }
    double network_us =
        (op_run->gpus == 1 ? &tree_latencies : &ring_latencies)->network[op_run->protocol];
    if (op_run->nodes > 1) {
        local_us = fmax(local_us, (op_run->host->cpu == NCCL_CPU_AMD ? 2 : 1) * (simple ? 3 : 1));
    }
    double times = halves(schedule);
    double latency_us = base_us + times * ((op_run->ranks - op_run->nodes) * local_us +
                                           (op_run->nodes - 1) * network_us);
    if (simple && op_run->nodes > 1 && times == 2 &&
        size_of(schedule) >= 64 * op_run->graphs->channels * op_run->ranks) {
        latency_us *= 1.4;
    }
    return (struct estimate){latency_us, rate * op_run->ranks / (times * (op_run->ranks - 1))};
}

static struct estimate rank_tree(const struct op_run *op_run)
{
    double orderings = op_run->graphs->tree.orderings;
    double rate = fmin(0.92 * graph_rate(op_run, op_run->graphs->tree),
                       orderings * op_run->limits->tree[op_run->span]);
    if (op_run->protocol == NCCL_LL) {
        rate = fmin(rate / 3.8, ll_limit(op_run));
    } else if (op_run->protocol == NCCL_LL128) {
        rate = fmin(rate * (op_run->nodes == 1 ? 7.0 / 9 : 15.0 / 16),
                    orderings * op_run->limits->tree_ll128[op_run->span]);
    }
    if (op_run->gpus == 1 || is_behind_cpu(op_run->schedule)) {
        rate *= 0.85; /* one GPU serves all three neighbours */
    }
    double hops_us = (floor(op_run->gpus) - 1) * local_hop_us(op_run, &tree_latencies) +
                     op_run->levels * tree_latencies.network[op_run->protocol];
    return (struct estimate){tree_latencies.base[op_run->protocol] + 2 * hops_us,
                             rate / 2 * tree_discount(op_run, 23)};
}

static struct estimate rank_nvls(const struct op_run *op_run, bool tree)
{
    struct nccl_graph graph = op_run->graphs->nvls;
    double heads = graph.orderings,
           rate = graph.local_rate * op_run->limits->nvls_share * (heads - 1) / heads;
    bool allreduce = halves(op_run->schedule) == 2;
    rate = fmin(rate * (allreduce ? 2 : (op_run->gpus - 1) / op_run->gpus),
                graph.network_rate * (tree && op_run->nodes == 2 ? 2 : 1));
    if (tree) {
        rate = fmin(rate, op_run->limits->nvls_tree[op_run->span]);
        if (op_run->host->generation == NCCL_BLACKWELL && op_run->host->cpu != NCCL_CPU_ARM) {
            rate *= tree_discount(op_run, 24);
        }
    }
    double network_us = tree ? 2 * 20.9 * op_run->levels : 18;
    return (struct estimate){25 + (op_run->nodes > 1 ? network_us : 0),
                             heads * rate *
                                 (allreduce ? op_run->ranks / (2 * (op_run->ranks - 1)) : 1)};
}

static struct estimate rank_collnet(const struct op_run *op_run, bool direct)
{
    struct nccl_graph graph = op_run->graphs->tree;
    double rate = graph.orderings * graph.local_rate / 2, others = floor(op_run->gpus) - 1;
    if (!direct) {
        return (struct estimate){2 * others * 2.8 + 30, rate};
    }
    rate *= 2 / (1 + op_run->gpus / op_run->graphs->nvls.orderings);
    return (struct estimate){2 * (fmin(others, 1) * 3.7 + 0.4 * others) + 31,
                             rate * (op_run->host->generation > NCCL_AMPERE ? 0.85 : 1)};
}

static struct estimate rank_choice(const struct op_run *op_run, enum nccl_method method)
{
    switch (method) {
    case NCCL_RING:
        return rank_ring(op_run);
    case NCCL_TREE:
        return rank_tree(op_run);
    case NCCL_NVLS:
    case NCCL_NVLS_TREE:
        return rank_nvls(op_run, method == NCCL_NVLS_TREE);
    case NCCL_PAT:
        return (struct estimate){8 + 14 / 3.5 * op_run->levels + 2.8 * op_run->ranks,
                                 0.75 * graph_rate(op_run, op_run->graphs->tree)};
    default:
        return rank_collnet(op_run, method == NCCL_COLLNET_DIRECT);
    }
}

double nccl_rank_us(const struct schedule *schedule, const struct nccl_graphs *graphs,
                    struct nccl_choice choice)
{
    uint32_t nodes = schedule->domains.count;
    const struct nccl_costs *host = &schedule->request.gpu->nccl;
    struct op_run op_run = {
        .schedule = schedule,
        .graphs = graphs,
        .host = host,
        .limits = &limits_by_generation[host->generation],
        .protocol = choice.protocol,
        .ranks = schedule->ranks,
        .nodes = nodes,
        .gpus = (double)schedule->ranks / nodes,
        .levels = log2_up((uint64_t)nodes + 1) - 1,
        .span = MIN(nodes, 3) - 1,
    };
    struct estimate estimate = rank_choice(&op_run, choice.method);
    return estimate.latency_us + size_of(schedule) / (1000 * estimate.rate);
}

static const char *collnet_obstacle(const struct schedule *schedule)
{
    if (!spans_network(schedule)) {
        return "it needs more than one node";
    }
    if (!schedule->request.layout->has_sharp || !has_network_switches(schedule)) {
        return "it needs switches that reduce, which `network.sharp: true` gives";
    }
    return schedule->domains.largest > COLLNET_MAX_GPUS ? "it takes at most 8 GPUs a node" : NULL;
}

static const char *nvls_obstacle(const struct schedule *schedule, const struct nccl_graphs *graphs,
                                 bool tree)
{
    if (!schedule->request.layout->has_nvls || !has_nvswitches(schedule)) {
        return "it needs an NVSwitch that reduces, which `node.nvlink.nvls: true` gives";
    }
    if (graphs->nvls.orderings < 2) {
        return "it needs more than one GPU and more than one NIC in each node";
    }
    if (tree) {
        return spans_network(schedule) ? NULL : "it needs more than one node";
    }
    if (halves(schedule) == 1 &&
        (spans_network(schedule) || graphs->nvls.orderings < schedule->ranks)) {
        return "weft has it for this collective only on one node of at most 32 GPUs";
    }
    return spans_network(schedule) ? collnet_obstacle(schedule) : NULL;
}

const char *nccl_obstacle(const struct schedule *schedule, const struct nccl_graphs *graphs,
                          struct nccl_choice choice)
{
    static const unsigned collectives[NCCL_METHOD_COUNT] = {
        [NCCL_TREE] = FOR(ALLREDUCE),
        [NCCL_RING] = FOR_SUMS_AND_GATHERS | FOR_ROOTED,
        [NCCL_COLLNET_DIRECT] = FOR(ALLREDUCE),
        [NCCL_COLLNET_CHAIN] = FOR(ALLREDUCE),
        [NCCL_NVLS] = FOR_SUMS_AND_GATHERS,
        [NCCL_NVLS_TREE] = FOR(ALLREDUCE),
        [NCCL_PAT] = FOR(ALLGATHER) | FOR(REDUCESCATTER),
    };
    if (!(collectives[choice.method] & (1U << schedule->request.collective))) {
        return "it has no schedule for this collective";
    }
    if (choice.method == NCCL_RING || choice.method == NCCL_TREE) {
        return NULL;
    }
    if (choice.protocol != NCCL_SIMPLE) {
        return "it runs only with the Simple protocol";
    }
    if (choice.method == NCCL_NVLS || choice.method == NCCL_NVLS_TREE) {
        return nvls_obstacle(schedule, graphs, choice.method == NCCL_NVLS_TREE);
    }
    if (choice.method == NCCL_COLLNET_DIRECT && !has_nvswitches(schedule)) {
        return "it needs an NVSwitch in each node";
    }
    return choice.method == NCCL_PAT ? NULL : collnet_obstacle(schedule);
}

bool nccl_is_default(const struct schedule *schedule, struct nccl_choice choice)
{
    bool lone_gpus = schedule->domains.largest == 1;
    if (choice.method == NCCL_PAT) {
        return lone_gpus;
    }
    return choice.protocol != NCCL_LL128 ||
           ((lone_gpus || schedule->request.layout->has_nvlink) && !is_behind_cpu(schedule));
}
