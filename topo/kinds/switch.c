/* Every NIC on one switch. */
#include "topo/clos.h"

static bool build(struct draft *draft, void *raw_params, struct error *error)
{
    struct clos_params *params = raw_params;
    struct fabric_size size;
    if (!size_resolve(&params->size, draft->node, 1, &size, error)) {
        return false;
    }
    struct clos_plan plan = {
        .gpus = (uint32_t)size.gpus, .leaves = 1, .nics_per_leaf = (uint32_t)size.gpus, .rails = 1};
    return clos_build(draft, params, &plan, error);
}

const struct topology switch_topology = {
    {"switch", "every NIC on one switch", one_tier_keys, sizeof(struct clos_params)},
    .build = build};
