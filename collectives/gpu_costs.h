/* What a collective costs inside a GPU: the costs among the keys of `node`. */
#pragma once

#include "base/keys.h"

/* A rate that is KEY_UNSET sets no limit. */
struct gpu_costs {
    int64_t launch_ps;
    double reduce_rate_Bps;
    double memory_rate_Bps;
    double reduce_gflops, flops_per_byte;
};

extern const struct key gpu_cost_keys[];

/* The bytes a second that a GPU folds into its buffer: the lowest roof. 0 if it takes no time. */
double gpu_fold_rate_Bps(const struct gpu_costs *gpu);
/* The time for which folding this many arriving bytes holds the GPU. */
int64_t gpu_reduce_time_ps(const struct gpu_costs *gpu, int64_t bytes);
/* Bytes through local memory for one transfer, at both of its ends. */
double gpu_memory_bytes(int64_t transfer_bytes, bool reduces);
