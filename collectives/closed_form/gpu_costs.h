/* What a collective costs inside a GPU: the costs among the keys of `node`. */
#pragma once

#include "base/keys/keys.h"

enum nccl_generation {
    NCCL_AMPERE,
    NCCL_HOPPER,
    NCCL_BLACKWELL,
};

enum nccl_cpu {
    NCCL_CPU_INTEL,
    NCCL_CPU_AMD,
    NCCL_CPU_ARM,
};

enum nccl_protocol {
    NCCL_LL,
    NCCL_LL128,
    NCCL_SIMPLE,
    NCCL_PROTOCOL_COUNT,
};

struct protocol_costs {
    int64_t hop_ps, network_hop_ps;
    double channel_rate_Bps;
};

struct nvls_costs {
    int64_t hop_ps, chunk_ps;
    double lag_share, channel_rate_Bps;
    double efficiency, tree_efficiency;
};

struct p2p_costs {
    int64_t hop_ps, network_hop_ps, post_ps;
    double efficiency, network_efficiency, channel_rate_Bps;
};

struct proxy_costs {
    int64_t post_ps, poll_ps, fetch_ps, rendezvous_ps, inline_copy_ps;
    int64_t eager_bytes, inline_bytes;
    double scan_rate_Bps;
};

/* What only `algorithm: nccl` pays. */
struct nccl_costs {
    enum nccl_generation generation;
    enum nccl_cpu cpu;
    int forced_method, forced_protocol; /* indices in the words below, where 0 is "auto" */
    struct protocol_costs protocols[NCCL_PROTOCOL_COUNT];
    bool nic_behind_cpu;
    int64_t slice_ps;
    double network_efficiency, tree_efficiency, collnet_efficiency;
    double tree_channel_rate_Bps, fork_channel_rate_Bps;
    struct nvls_costs nvls;
    struct p2p_costs p2p;
    struct proxy_costs proxy;
};

/* A rate that is KEY_UNSET sets no limit. */
struct gpu_costs {
    int64_t launch_ps;
    double reduce_rate_Bps;
    double memory_rate_Bps;
    double reduce_gflops, flops_per_byte;
    double tflops, efficiency, fp8_tflops, fp8_efficiency;
    double activation_passes;
    int64_t layer_overhead_ps, memory_bytes;
    struct nccl_costs nccl;
};

extern const struct key gpu_cost_keys[];
extern const char *const nccl_method_words[], *const nccl_protocol_words[];

/* The bytes a second that a GPU folds into its buffer: the lowest roof. 0 if it takes no time. */
double gpu_fold_rate_Bps(const struct gpu_costs *gpu);
/* The time for which folding this many arriving bytes holds the GPU. */
int64_t gpu_reduce_time_ps(const struct gpu_costs *gpu, int64_t bytes);
/* Bytes through local memory for one transfer, at both of its ends. */
double gpu_memory_bytes(int64_t transfer_bytes, bool reduces);
