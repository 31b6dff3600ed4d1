/* From a scenario's `node`, `fabric` and `network` to a built fabric. */
#pragma once

#include "base/keys.h"
#include "base/warnings.h"
#include "topo/fabric.h"

struct inner_link_spec {
    double rate_Bps;
    int64_t latency_ps;
    double efficiency;
};

/* The wiring among the keys of `node`. */
struct node_spec {
    int64_t gpus, nics;
    struct inner_link_spec nvlink;
};

struct fabric_spec {
    struct chosen topology;
};

/* The wiring among the keys of `network`. */
struct wire_spec {
    double rate_Bps;
    int64_t latency_ps;
    bool sharp;
};

extern const struct key node_keys[], fabric_keys[], wire_keys[];

/* Fills in the specs' computed defaults, checks them and builds. Errors carry whole key paths. */
struct fabric *fabric_build(struct node_spec *node, struct fabric_spec *spec,
                            struct wire_spec *wire, uint64_t seed, struct warnings *warnings,
                            struct error *error);
