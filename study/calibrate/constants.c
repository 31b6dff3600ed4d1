#include "study/calibrate/constants.h"

#include <math.h>

#include "study/json.h"

#define NCCL "node.nccl."

/* NCCL's choice of algorithm depends on none of these but the NIC's rate, so time is continuous in
 * the rest. A link is sick at the slowdown for which validate says that a large row falls short. */
const struct constant constants[CONSTANT_COUNT] = {
    [NIC_RATE] = {"network.rate", MEASURE_LINK_RATE, FROM_NETWORK, "", 1, 1.25},
    [NIC_EFFICIENCY] = {NCCL "network_efficiency", MEASURE_EFFICIENCY, FROM_NETWORK, TUNED, 1,
                        1.25},
    {NCCL "p2p.network_efficiency", MEASURE_EFFICIENCY, FROM_NETWORK, EXCHANGE, 0.3, 1.5},
    {NCCL "p2p.efficiency", MEASURE_EFFICIENCY, FROM_DOMAIN, EXCHANGE, 0.3, 1.25},
    {NCCL "nvls.tree_efficiency", MEASURE_EFFICIENCY, FROM_NETWORK, "NVLS", 0.3, 1.5},
    {NCCL "nvls.efficiency", MEASURE_EFFICIENCY, FROM_DOMAIN, "NVLS", 0.3, 1.5},
    {"node.nvlink.efficiency", MEASURE_EFFICIENCY, FROM_DOMAIN, "", 0.3, 1.25},
    {NCCL "p2p.network_hop", MEASURE_LATENCY, FROM_NETWORK, EXCHANGE, 1.5, 10},
    {NCCL "ll.network_hop", MEASURE_LATENCY, FROM_NETWORK, "LL,", 1.5, 10},
    {NCCL "ll128.network_hop", MEASURE_LATENCY, FROM_NETWORK, "LL128,", 1.5, 10},
    {NCCL "simple.network_hop", MEASURE_LATENCY, FROM_NETWORK, "Simple,", 1.5, 10},
    {NCCL "p2p.hop", MEASURE_LATENCY, FROM_DOMAIN, EXCHANGE, 1.5, 10},
    {"node.launch", MEASURE_LATENCY, FROM_ANY_ROW, "", 1, 10},
    {NCCL "nvls.hop", MEASURE_LATENCY, FROM_DOMAIN, "NVLS", 1.5, 10},
    {NCCL "ll.hop", MEASURE_LATENCY, FROM_ANY_ROW, "LL,", 1, 10},
    {NCCL "ll128.hop", MEASURE_LATENCY, FROM_ANY_ROW, "LL128,", 1, 10},
    {NCCL "simple.hop", MEASURE_LATENCY, FROM_ANY_ROW, "Simple,", 1, 10},
    {NCCL "p2p.post", MEASURE_LATENCY, FROM_NETWORK, EXCHANGE, 1, 10},
    [POST] = {NCCL "proxy.post", MEASURE_LATENCY, FROM_NETWORK, TUNED, 1.5, 30},
    {NCCL "proxy.inline_copy", MEASURE_LATENCY, FROM_NETWORK, INLINE, 1.5, 30},
    {NCCL "proxy.poll", MEASURE_LATENCY, FROM_NETWORK, "Tree, ", 1.5, 30},
    {NCCL "proxy.rendezvous", MEASURE_LATENCY, FROM_NETWORK, RENDEZVOUS, 1.5, 30},
    {NCCL "proxy.fetch", MEASURE_LATENCY, FROM_NETWORK, FETCHED, 1.5, 30},
    {NCCL "proxy.scan_rate", MEASURE_COPY_RATE, FROM_NETWORK, "LL,", 2.5, 10},
    {NCCL "p2p.channel_rate", MEASURE_COPY_RATE, FROM_NETWORK, EXCHANGE, 0.7, 1.5},
    {NCCL "fork_channel_rate", MEASURE_COPY_RATE, FROM_NETWORK, " Tree, ", 0.5, 10},
    {NCCL "tree_channel_rate", MEASURE_COPY_RATE, FROM_NETWORK, " Tree, ", 0.5, 10},
    {NCCL "ll.channel_rate", MEASURE_COPY_RATE, FROM_ANY_ROW, "LL,", 1.5, 10},
    {NCCL "ll128.channel_rate", MEASURE_COPY_RATE, FROM_ANY_ROW, "LL128,", 1, 10},
    {NCCL "simple.channel_rate", MEASURE_COPY_RATE, FROM_ANY_ROW, "Simple,", 0.7, 10},
    {NCCL "nvls.channel_rate", MEASURE_COPY_RATE, FROM_ANY_ROW, "NVLS", 0.7, 10},
    {NCCL "tree_efficiency", MEASURE_EFFICIENCY, FROM_ANY_ROW, " Tree, ", 0.3, 10},
    {NCCL "collnet_efficiency", MEASURE_EFFICIENCY, FROM_ANY_ROW, "CollNet", 0.3, 1.5},
    {NCCL "nvls.lag", MEASURE_DELAY_SHARE, FROM_ANY_ROW, "NVLS", 1, 10},
    {NCCL "nvls.chunk", MEASURE_CHUNK_TIME, FROM_ANY_ROW, "NVLS", 0.7, 10},
    {NCCL "slice", MEASURE_CHUNK_TIME, FROM_ANY_ROW, "Simple,", 0.7, 10},
};

static const struct unit {
    const char *suffix;
    double size; /* in seconds, bytes, bytes a second or wholes */
    double least, most;
    double seed_cost;
} units[] = {
    [MEASURE_LATENCY] = {"us", 1e-6, 0, 1e5, 1e-6},
    [MEASURE_CHUNK_TIME] = {"us", 1e-6, 0, 1e5, 1e-7},
    [MEASURE_DELAY_SHARE] = {"%", 0.01, 0, 100, 1e-3},
    [MEASURE_LINK_RATE] = {"Gbps", 1e9 / 8, 0.01, 1e5, 0},
    [MEASURE_COPY_RATE] = {"GB/s", 1e9, 0.001, 1e5, 1 / 20e9},
    [MEASURE_EFFICIENCY] = {"%", 0.01, 1, 100, 0},
};

static bool is_added(const struct constant *constant)
{
    return constant->measure == MEASURE_LATENCY || constant->measure == MEASURE_CHUNK_TIME ||
           constant->measure == MEASURE_DELAY_SHARE;
}

const json_t *value_at(const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        object = json_object_getn(object, path, (size_t)(dot - path));
    }
    return json_object_get(object, path);
}

double constant_read(const struct constant *constant, const json_t *scenario)
{
    const json_t *value = value_at(scenario, constant->key);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    struct error unset;
    int64_t time_ps;
    double rate_Bps;
    switch (constant->measure) {
    case MEASURE_LATENCY:
    case MEASURE_CHUNK_TIME:
        return parse_time(text, &time_ps, &unset) ? ps_to_s(time_ps) : 0;
    case MEASURE_DELAY_SHARE:
        return json_number_value(value);
    case MEASURE_EFFICIENCY:
        return json_is_number(value) ? 1 / json_number_value(value) : 1;
    default:
        return parse_rate(text, &rate_Bps, &unset) ? 1 / rate_Bps : 0;
    }
}

/* From a cost to a time, a rate or a share, and back. */
static double converted(const struct constant *constant, double number)
{
    return is_added(constant) ? number : 1 / number;
}

double constant_round(const struct constant *constant, double cost)
{
    const struct unit *unit = &units[constant->measure];
    double count = fmin(fmax(converted(constant, cost) / unit->size, unit->least), unit->most);
    double step = fmax(pow(10, floor(log10(count)) - 2), 0.001);
    return converted(constant, round(count / step) * step * unit->size);
}

struct label constant_text(const struct constant *constant, double cost)
{
    const struct unit *unit = &units[constant->measure];
    double count = converted(constant, cost) / unit->size;
    return isfinite(count) ? label_printf("%g%s", count, unit->suffix) : (struct label){0};
}

double constant_seed(const struct constant *constant, double scenario_cost)
{
    double seed_cost = units[constant->measure].seed_cost;
    return is_added(constant) || scenario_cost == 0 ? seed_cost : 0;
}

double constant_least(const struct constant *constant, double scenario_cost)
{
    switch (constant->measure) {
    case MEASURE_EFFICIENCY:
        return 1;
    case MEASURE_LINK_RATE:
        return scenario_cost;
    default:
        /* A hop between nodes also stands for whatever the links' latency is off by. */
        return constant->evidence == FROM_NETWORK ? 0 : scenario_cost / 4;
    }
}
