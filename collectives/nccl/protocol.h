/* NCCL's protocols and their FIFOs, as the kernels of collectives and of sends both use them. */
#pragma once

#include <math.h>

#include "collectives/schedule/algorithm.h"

#define KIB INT64_C(1024)
#define FIFO_SLOTS 8

static const struct protocol {
    double flag_share;     /* of the payload */
    int64_t chunk_bytes;   /* the payload of one FIFO slot */
    int64_t channel_bytes; /* the least that earns another channel */
} protocols[NCCL_PROTOCOL_COUNT] = {
    [NCCL_LL] = {1, 32 * KIB, 4096},
    [NCCL_LL128] = {8.0 / 120, 576000, 5120},
    [NCCL_SIMPLE] = {0, 512 * KIB, 32 * KIB},
};

static inline const struct nccl_costs *costs_of(const struct schedule *schedule)
{
    return &schedule->request.gpu->nccl;
}

static inline double channel_rate_Bps(const struct schedule *schedule, enum nccl_protocol protocol)
{
    double rate_Bps = costs_of(schedule)->protocols[protocol].channel_rate_Bps;
    return rate_Bps > 0 ? rate_Bps : (double)INFINITY;
}

/* Simple copies a whole slice into a FIFO, or out of it, before anything else can have it. The
 * other protocols work on data as it lands. */
static inline int64_t copy_ps(const struct schedule *schedule, enum nccl_protocol protocol,
                              double bytes)
{
    return protocol == NCCL_SIMPLE ? s_to_ps(bytes / channel_rate_Bps(schedule, protocol)) : 0;
}

static inline double cap_or_none(double rate_Bps)
{
    return isfinite(rate_Bps) ? rate_Bps : 0;
}

/* A sender stalls when its FIFO's slots, of a chunk each, are all unconsumed. Where the longest
 * round trip is too short for that, the connection is spared the accounting. */
static inline void set_fifo(struct schedule *schedule, double chunk_bytes)
{
    const struct hop_costs *costs = &schedule->network_costs;
    const struct level *network = &schedule->request.layout->network;
    double fifo_bytes = FIFO_SLOTS * chunk_bytes * (1 + costs->padding_share);
    double most_Bps = lower_cap_Bps(costs->rate_cap_Bps, network->rate_Bps);
    schedule->fifo_bytes =
        fifo_bytes < 2 * ps_to_s(network->latency_ps) * most_Bps ? fifo_bytes : 0;
}
