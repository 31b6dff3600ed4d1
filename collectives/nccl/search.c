/* The outcome of NCCL's search for channels, on a node whose GPUs all reach each other alike.
 * The figures are those of NCCL 2.30.7 (src/graph: topo.h, search.cc, connect.cc). */
#include <math.h>

#include "collectives/nccl/tuner.h"

#define LADDER_RUNGS 6
#define MAX_ORDERINGS 32
/* The ladder has a rung at this share of each common NIC's rate. */
#define NIC_SHARE 0.96

/* By generation: the rates, in GB/s, that the search tries for one ordering. */
static const double one_node_rungs[][LADDER_RUNGS] = {
    {40, 30, 20, 18, 15, 12}, {60, 50, 40, 30, 24, 20}, {90, 80, 70, 60, 50, 45}};
static const double many_node_rungs[][LADDER_RUNGS] = {
    {48, 30, 28, 24, 20, 18}, {48, 45, 42, 40, 30, 24}, {96, 86, 80, 48, 45.1, 42}};
/* The share of NVLink's rate that NCCL counts on: 240 of 300, 370.8 of 450, 721.8 of 900 GB/s. */
static const double usable_share[] = {0.8, 0.824, 0.802};

/* Below the ladder's top rungs the steps are small, and the rate is taken as it is. */
static double highest_rung(const double *rungs, double rate)
{
    for (size_t i = 0; i < LADDER_RUNGS; i++) {
        if (rungs[i] <= rate * (1 + 1e-9)) {
            return rungs[i];
        }
    }
    return rate;
}

static uint32_t orderings_within(double total_rate, double each_rate)
{
    return (uint32_t)fmax(1, fmin(total_rate / each_rate + 1e-9, MAX_ORDERINGS));
}

/* Fast orderings are split in two, to give them more threads. */
static struct nccl_graph split_if_fast(struct nccl_graph graph, enum nccl_generation generation)
{
    bool many_enough = generation > NCCL_AMPERE && graph.local_rate < 50 && graph.orderings > 4;
    if (graph.local_rate < 25 || many_enough || 2 * graph.orderings > MAX_ORDERINGS) {
        return graph;
    }
    return (struct nccl_graph){2 * graph.orderings, graph.local_rate / 2, graph.network_rate / 2};
}

struct nccl_graphs nccl_search(const struct schedule *schedule)
{
    enum nccl_generation generation = schedule->request.gpu->nccl.generation;
    const struct domains *domains = &schedule->domains;
    bool many = spans_network(schedule);
    const double *rungs = (many ? many_node_rungs : one_node_rungs)[generation];
    double local = domains->largest > 1
                       ? local_link(schedule).rate_Bps / 1e9 * usable_share[generation]
                       : (double)INFINITY;
    double nic = many ? nic_link(schedule).rate_Bps / 1e9 : (double)INFINITY;
    uint32_t heads = MIN(many ? domains->fewest_nics : schedule->ranks, MAX_ORDERINGS);

    /* A NIC faster than the top rung carries several orderings. */
    uint32_t per_nic = many ? orderings_within(nic, rungs[0]) : 1;
    uint32_t count = many ? MIN(heads * per_nic, MAX_ORDERINGS) : orderings_within(local, rungs[0]);
    /* With a NIC for every GPU, each GPU sends one ordering by its NIC and not over NVLink. */
    double local_orderings =
        many && heads == domains->largest ? count - MIN(per_nic, count) : count;
    double rate =
        highest_rung(rungs, fmin(nic / per_nic * NIC_SHARE, local / fmax(local_orderings, 1)));
    struct nccl_graphs graphs = {
        .ring = split_if_fast((struct nccl_graph){count, rate, rate}, generation)};

    /* The search for trees may raise the rate inside the node to twice the network's. */
    graphs.tree = graphs.ring;
    graphs.tree.local_rate = fmax(
        graphs.ring.local_rate, fmin(2 * graphs.ring.network_rate, local / graphs.ring.orderings));
    /* For NVLS it is the network's rate that is raised. */
    double switch_rate = highest_rung(rungs, fmin(local / (heads + 1), nic * NIC_SHARE));
    graphs.nvls = (struct nccl_graph){heads, switch_rate,
                                      highest_rung(rungs, fmin(2 * switch_rate, nic * NIC_SHARE))};

    graphs.channels = 2 * graphs.ring.orderings;
    if (many && generation > NCCL_AMPERE && graphs.ring.local_rate > 45 && graphs.channels < 16) {
        graphs.channels *= 2;
    }
    return graphs;
}
