/* The keys for a GPU's costs, and local reduction as a roofline. */
#include "collectives/gpu_costs.h"

/* A fold reads what arrived, reads the buffer and writes the sum. */
#define ACCESSES_PER_FOLDED_BYTE 3

#define AT(field) offsetof(struct gpu_costs, field)

const struct key gpu_cost_keys[] = {
    {"launch", KEY_TIME, AT(launch_ps), "0", .help = "time to start a collective on a GPU"},
    {"reduce_rate", KEY_RATE, AT(reduce_rate_Bps), .positive = true,
     .help = "bytes a second that a GPU can fold into its buffer; left out, no limit"},
    {"memory_rate", KEY_RATE, AT(memory_rate_Bps), .positive = true,
     .help = "a GPU's memory bandwidth; folding a byte takes three accesses; left out, no limit"},
    {"reduce_gflops", KEY_NUMBER, AT(reduce_gflops), .min = 1e-6,
     .help = "GFLOP/s that a GPU has for reduction; left out, no limit"},
    {"flops_per_byte", KEY_NUMBER, AT(flops_per_byte), "0.5", .min = 1e-6, .max = 1e6,
     .help = "arithmetic for each byte folded in: 0.5 for 2-byte numbers, 0.25 for 4-byte"},
    {0},
};

double gpu_fold_rate_Bps(const struct gpu_costs *gpu)
{
    const double roofs_Bps[] = {
        gpu->reduce_rate_Bps,
        gpu->memory_rate_Bps / ACCESSES_PER_FOLDED_BYTE,
        gpu->flops_per_byte > 0 ? gpu->reduce_gflops * 1e9 / gpu->flops_per_byte : 0,
    };
    double lowest_Bps = 0;
    for (size_t i = 0; i < COUNT_OF(roofs_Bps); i++) {
        if (roofs_Bps[i] > 0 && (lowest_Bps == 0 || roofs_Bps[i] < lowest_Bps)) {
            lowest_Bps = roofs_Bps[i];
        }
    }
    return lowest_Bps;
}

int64_t gpu_reduce_time_ps(const struct gpu_costs *gpu, int64_t bytes)
{
    double rate_Bps = gpu_fold_rate_Bps(gpu);
    return rate_Bps > 0 ? s_to_ps((double)bytes / rate_Bps) : 0;
}

double gpu_memory_bytes(int64_t transfer_bytes, bool reduces)
{
    /* The sender reads it and the receiver writes it. */
    return (double)transfer_bytes * (2 + (reduces ? ACCESSES_PER_FOLDED_BYTE : 0));
}
