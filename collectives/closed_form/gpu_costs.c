/* The keys for a GPU's costs, and local reduction as a roofline. */
#include "collectives/closed_form/gpu_costs.h"

/* A fold reads what arrived, reads the buffer and writes the sum. */
#define ACCESSES_PER_FOLDED_BYTE 3

#define TIME_KEY(name, type, field, text)                                                          \
    {                                                                                              \
        name, KEY_TIME, offsetof(struct type, field), "0", .max = (double)PS_PER_S, .help = (text) \
    }
#define EFFICIENCY_KEY(name, type, field, text)                                                    \
    {                                                                                              \
        name, KEY_SHARE, offsetof(struct type, field), "100%", .min = 0.01, .max = 1,              \
                                                               .help = (text)                      \
    }

static const struct key protocol_keys[] = {
    TIME_KEY("hop", protocol_costs, hop_ps, "software's latency on a hop inside a node"),
    TIME_KEY("network_hop", protocol_costs, network_hop_ps,
             "software's latency on a hop between nodes, with the CPU proxy"),
    {"channel_rate", KEY_RATE, offsetof(struct protocol_costs, channel_rate_Bps), .positive = true,
     .help = "payload that one channel's thread block can move; left out, no limit"},
    {0},
};

static const struct key nvls_keys[] = {
    TIME_KEY("hop", nvls_costs, hop_ps, "software's latency on each pass through the NVSwitch"),
    TIME_KEY("chunk", nvls_costs, chunk_ps,
             "time that a channel spends synchronising on each chunk"),
    {"lag", KEY_SHARE, offsetof(struct nvls_costs, lag_share), "0%", .max = 1,
     .help = "share of a full FIFO's time by which each GPU of a domain past 8 delays a pass"},
    {"channel_rate", KEY_RATE, offsetof(struct nvls_costs, channel_rate_Bps), .positive = true,
     .help = "payload that one channel copies in and out; left out, that of Simple"},
    EFFICIENCY_KEY("efficiency", nvls_costs, efficiency,
                   "share of NVLink's payload rate that reduction in the switch reaches"),
    EFFICIENCY_KEY("tree_efficiency", nvls_costs, tree_efficiency,
                   "share of that which is left when the same threads also serve the network"),
    {0},
};

static const struct key p2p_keys[] = {
    TIME_KEY("hop", p2p_costs, hop_ps, "software's latency on a message inside a node"),
    TIME_KEY("network_hop", p2p_costs, network_hop_ps,
             "software's latency on a message between nodes"),
    TIME_KEY("post", p2p_costs, post_ps,
             "time that the CPU proxy spends on each further peer in another node"),
    EFFICIENCY_KEY("efficiency", p2p_costs, efficiency,
                   "share of NVLink's payload rate that sends and receives reach"),
    EFFICIENCY_KEY("network_efficiency", p2p_costs, network_efficiency,
                   "share of a NIC's payload rate that sends and receives reach"),
    {"channel_rate", KEY_RATE, offsetof(struct p2p_costs, channel_rate_Bps), .positive = true,
     .help = "payload that one channel moves to a peer in another node; left out, no limit"},
    {0},
};

/* The limits are the defaults of libfabric's provider for Slingshot (prov/cxi). */
static const struct key proxy_keys[] = {
    TIME_KEY("post", proxy_costs, post_ps,
             "time for which a message, other than a send, holds the proxy at each end"),
    TIME_KEY("poll", proxy_costs, poll_ps,
             "latency that a tree's hop gains for each further message under way on a NIC"),
    {"scan_rate", KEY_RATE, offsetof(struct proxy_costs, scan_rate_Bps), .positive = true,
     .help = "payload of LL whose flags a proxy checks before it sends; left out, no limit"},
    {"inline_limit", KEY_SIZE, offsetof(struct proxy_costs, inline_bytes), "192B",
     .help = "the largest message that a proxy writes straight into the NIC"},
    TIME_KEY("inline_copy", proxy_costs, inline_copy_ps,
             "what copying such a message out of the GPU adds to p2p.post"),
    TIME_KEY("fetch", proxy_costs, fetch_ps,
             "latency that a message over inline_limit gains, as the NIC fetches it"),
    {"eager_limit", KEY_SIZE, offsetof(struct proxy_costs, eager_bytes), "4KiB",
     .help = "the largest message that is sent without asking the receiver"},
    TIME_KEY("rendezvous", proxy_costs, rendezvous_ps,
             "further latency of a message over eager_limit"),
    {0},
};

static const char *const generations[] = {"ampere", "hopper", "blackwell", NULL};
static const char *const cpus[] = {"intel", "amd", "arm", NULL};
const char *const nccl_method_words[] = {
    "auto", "tree", "ring", "collnet-direct", "collnet-chain", "nvls", "nvls-tree", "pat", NULL};
const char *const nccl_protocol_words[] = {"auto", "ll", "ll128", "simple", NULL};

#define IN_NCCL(field) offsetof(struct nccl_costs, field)

static const struct key nccl_keys[] = {
    {"generation", KEY_CHOICE, IN_NCCL(generation), "hopper", .words = generations,
     .help = "the GPU generation whose tables NCCL's tuner uses"},
    {"cpu", KEY_CHOICE, IN_NCCL(cpu), "intel", .words = cpus,
     .help = "the host's CPU, which also sways the tuner"},
    {"nic_behind_cpu", KEY_BOOL, IN_NCCL(nic_behind_cpu), "false",
     .help = "the way to a NIC leads through the CPU, so the tuner drops LL128 between nodes, and "
             "expects less of trees"},
    {"algorithm", KEY_CHOICE, IN_NCCL(forced_method), "auto", .words = nccl_method_words,
     .help = "NCCL_ALGO, for every collective that can follow it and has no nccl_algorithm"},
    {"protocol", KEY_CHOICE, IN_NCCL(forced_protocol), "auto", .words = nccl_protocol_words,
     .help = "NCCL_PROTO, for every collective that can follow it and has no protocol"},
    {"ll", KEY_GROUP, IN_NCCL(protocols[NCCL_LL]), .members = protocol_keys,
     .help = "costs of the LL protocol"},
    {"ll128", KEY_GROUP, IN_NCCL(protocols[NCCL_LL128]), .members = protocol_keys,
     .help = "costs of the LL128 protocol"},
    {"simple", KEY_GROUP, IN_NCCL(protocols[NCCL_SIMPLE]), .members = protocol_keys,
     .help = "costs of the Simple protocol"},
    TIME_KEY("slice", nccl_costs, slice_ps,
             "time that a channel spends on the fence after each slice of the Simple protocol"),
    EFFICIENCY_KEY("network_efficiency", nccl_costs, network_efficiency,
                   "share of a NIC's payload rate that all but sends and receives reach"),
    EFFICIENCY_KEY("tree_efficiency", nccl_costs, tree_efficiency,
                   "share of NVLink's payload rate that the chains of a tree reach"),
    {"tree_channel_rate", KEY_RATE, IN_NCCL(tree_channel_rate_Bps), .positive = true,
     .help = "payload that one channel of a tree over 2 or 3 nodes moves; left out, no limit"},
    {"fork_channel_rate", KEY_RATE, IN_NCCL(fork_channel_rate_Bps), .positive = true,
     .help = "the same from 4 nodes up, where a node has two children"},
    EFFICIENCY_KEY("collnet_efficiency", nccl_costs, collnet_efficiency,
                   "share of that which is left when the network's switches sum"),
    {"nvls", KEY_GROUP, IN_NCCL(nvls), .members = nvls_keys,
     .help = "costs of reduction in the NVSwitch"},
    {"p2p", KEY_GROUP, IN_NCCL(p2p), .members = p2p_keys,
     .help = "costs of all-to-all, gather, scatter and sendrecv"},
    {"proxy", KEY_GROUP, IN_NCCL(proxy), .members = proxy_keys,
     .help = "costs of the CPU threads that hand messages to the network's plug-in"},
    {0},
};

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
    {"tflops", KEY_NUMBER, AT(tflops), .min = 1e-6, .max = 1e9,
     .help = "peak dense 16-bit TFLOP/s of one GPU, for training and serving"},
    {"efficiency", KEY_SHARE, AT(efficiency), "50%", .min = 1e-6,
     .help = "the share of tflops that a GPU reaches in a transformer's matrix products"},
    {"fp8_tflops", KEY_NUMBER, AT(fp8_tflops), .min = 1e-6, .max = 1e9,
     .help = "peak dense FP8 TFLOP/s; left out, the GPU has no FP8"},
    {"fp8_efficiency", KEY_SHARE, AT(fp8_efficiency), "45%", .min = 1e-6,
     .help = "the share of that which it reaches"},
    {"activation_passes", KEY_NUMBER, AT(activation_passes), "0", .max = 1e3,
     .help = "a layer's norms, sums and functions take as long as this many passes over their "
             "numbers, at memory_rate"},
    {"layer_overhead", KEY_TIME, AT(layer_overhead_ps), "0",
     .help = "what starting and draining kernels adds to a layer's forward pass in training"},
    {"memory", KEY_SIZE, AT(memory_bytes), .positive = true,
     .help = "of one GPU, that a job may fill; left out, no limit"},
    {"nccl", KEY_GROUP, AT(nccl), .members = nccl_keys,
     .help = "what `algorithm: nccl` costs on this hardware"},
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
