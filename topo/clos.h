/* Folded Clos networks of one to three tiers, which most topologies are. */
#pragma once

#include "topo/shape.h"
#include "topo/topology.h"

/* Keys that these topologies share; the first member of their parameters. */
struct clos_params {
    struct fabric_size size;
    int64_t planes;
    double oversubscription, uplink_rate_Bps;
    int64_t nodes_per_leaf, nodes_per_pod;
    double pod_oversubscription;
};

/* The first holds the size and planes; the second adds the uplinks; the third, a third tier. */
extern const struct key one_tier_keys[], two_tier_keys[], pod_keys[];

struct clos_plan {
    uint32_t gpus;
    uint32_t leaves, nics_per_leaf;
    uint32_t leaves_per_pod;     /* 0 for no tier above the leaves */
    double pod_oversubscription; /* 0 for no tier above the pods, which are then apart */
    /* NIC i of each node is on rail i's leaf. With `rails_apart` a rail's leaves are numbered in a
     * row; else the leaves of the same nodes are. 1 fills the leaves in order. */
    uint32_t rails;
    bool rails_apart;
};

bool clos_build(struct draft *draft, const struct clos_params *params, const struct clos_plan *plan,
                struct error *error);

/* Plans two tiers, or three if the parameters give pods, over blocks of nodes_per_leaf nodes that
 * each have `rails` leaves. */
bool clos_plan_blocks(struct clos_params *params, const struct node_spec *node, uint32_t rails,
                      int64_t usual_nodes_per_leaf, struct clos_plan *plan, struct error *error);

/* The shape of a built Clos. */
struct clos {
    struct fabric_shape shape;
    uint32_t *leaf_of; /* by NIC vertex: its leaf's number in any plane */
    uint32_t first_switch;
    struct clos_switch *switches;
    uint32_t leaves, leaves_per_pod;
    bool pods_joined;
    double leaf_up_nics, pod_up_nics; /* the uplinks' rate, in NICs' worth */
};

double clos_bisect(const struct fabric *fabric, bool *in_half);
