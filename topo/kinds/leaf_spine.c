/* All NICs of a node on one leaf, with one uplink to each spine. */
#include "topo/clos.h"

#define USUAL_NICS_PER_LEAF 32

static const struct key keys[] = {
    {.type = KEY_INLINE, .members = two_tier_keys},
    COUNT_KEY(struct clos_params, nodes_per_leaf,
              .help = "nodes on each leaf; by default as many as have 32 NICs"),
    {.type = KEY_INLINE, .members = pod_keys},
    {0},
};

static bool build(struct draft *draft, void *params, struct error *error)
{
    struct clos_plan plan;
    return clos_plan_blocks(params, draft->node, 1, MAX(USUAL_NICS_PER_LEAF / draft->node->nics, 1),
                            &plan, error) &&
           clos_build(draft, params, &plan, error);
}

const struct topology leaf_spine_topology = {
    {"leaf-spine", "all NICs of a node on one leaf; one uplink to each spine", keys,
     sizeof(struct clos_params)},
    .build = build};
