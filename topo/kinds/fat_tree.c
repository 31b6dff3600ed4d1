/* The three-tier fat tree of switches of one radix (Al-Fares, Loukissas and Vahdat, 2008). */
#include "topo/clos.h"

struct fat_tree_params {
    struct clos_params clos;
    int64_t radix;
};

static const struct key keys[] = {
    {.name = "radix",
     .type = KEY_COUNT,
     .offset = offsetof(struct fat_tree_params, radix),
     .required = true,
     .min = 2,
     .max = 1024,
     .help = "ports of a switch, an even number; there is room for radix^3/4 NICs"},
    {.type = KEY_INLINE, .members = two_tier_keys},
    {0},
};

static bool build(struct draft *draft, void *raw_params, struct error *error)
{
    struct fat_tree_params *params = raw_params;
    const struct node_spec *node = draft->node;
    if (params->radix < 2 || params->radix % 2 != 0) {
        return FAIL_KEY(error, "radix", "half of a switch's ports lead down; give an even number");
    }
    int64_t half = params->radix / 2, room = params->radix * half * half / node->nics;
    if (room == 0) {
        return FAIL_KEY(error, "radix",
                        "the tree has too few ports for one node; give a larger one");
    }
    struct fabric_size size;
    if (!size_resolve(&params->clos.size, node, room, &size, error) ||
        !size_fits(&params->clos.size, &size, room, "a larger radix", error)) {
        return false;
    }
    int64_t nics = (size.gpus - 1) * node->nics / node->gpus + 1;
    struct clos_plan plan = {.gpus = (uint32_t)size.gpus,
                             .leaves = (uint32_t)divide_up(nics, half),
                             .nics_per_leaf = (uint32_t)half,
                             .leaves_per_pod = (uint32_t)half,
                             .pod_oversubscription = 1,
                             .rails = 1};
    return clos_build(draft, &params->clos, &plan, error);
}

const struct topology fat_tree_topology = {
    {"fat-tree", "three tiers of one radix, filled in order and thinned at the leaf", keys,
     sizeof(struct fat_tree_params)},
    .build = build};
