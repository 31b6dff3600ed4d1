/* Wires a Clos network, and routes up and down it by the range of leaves below each switch. */
#include "topo/clos.h"

#include <math.h>

#include "topo/index.h"

#define RATIO_KEY(field, ...)                                                                      \
    {                                                                                              \
        .name = #field, .type = KEY_RATIO, .offset = offsetof(struct clos_params, field),          \
        .positive = true, .min = 0.01, .max = 1e6, __VA_ARGS__                                     \
    }

const struct key one_tier_keys[] = {
    SIZE_KEYS,
    {.name = "planes",
     .type = KEY_COUNT,
     .offset = offsetof(struct clos_params, planes),
     .fallback = "1",
     .positive = true,
     .max = 64,
     .help =
         "parallel copies of the network; each NIC has a link to each, and they divide its rate"},
    {0},
};

const struct key two_tier_keys[] = {
    {.type = KEY_INLINE, .members = one_tier_keys},
    RATIO_KEY(oversubscription, .fallback = "1",
              .help = "a full leaf's rate down to its NICs over its rate up"),
    UPLINK_RATE_KEY(struct clos_params),
    {0},
};

const struct key pod_keys[] = {
    COUNT_KEY(struct clos_params, nodes_per_pod,
              .help =
                  "makes three tiers: the leaves of this many nodes share aggregation switches"),
    RATIO_KEY(pod_oversubscription,
              .help = "a full pod's rate down to its leaves over its rate up; 1 unless stated"),
    {0},
};

struct clos_switch {
    uint32_t first_leaf, leaf_count; /* below it */
    uint32_t leaves_per_child;       /* 0 for a leaf */
    uint32_t children;               /* its trunks lead to these first, then up */
};

static struct next_hops clos_next(const struct fabric *fabric, const struct step *step,
                                  uint32_t *room)
{
    const struct clos *clos = (const struct clos *)fabric->shape;
    struct ports trunks = trunk_ports(fabric, step->at, LAYER_NETWORK);
    if (step->at < clos->first_switch) {
        return (struct next_hops){trunks.list, trunks.count, 0};
    }
    const struct clos_switch *at = &clos->switches[step->at - clos->first_switch];
    uint32_t below = clos->leaf_of[step->target] - at->first_leaf;
    if (below >= at->leaf_count) {
        return (struct next_hops){trunks.list + at->children, trunks.count - at->children, 0};
    }
    if (at->leaves_per_child > 0) {
        return (struct next_hops){trunks.list + below / at->leaves_per_child, 1, 0};
    }
    uint32_t plane = fabric->vertices[step->at].plane;
    room[0] = port_reverse(trunk_ports(fabric, step->target, LAYER_NETWORK).list[plane]);
    return (struct next_hops){room, 1, 0};
}

/* Links that add up to exactly `total_Bps`, none faster than `most_Bps`. */
struct bundle {
    double count, rate_Bps;
};

static struct bundle bundle_of(double total_Bps, double most_Bps)
{
    double exact = total_Bps / most_Bps, count = fmax(ceil(exact * (1 - 1e-12)), 1);
    return (struct bundle){count, fabs(count - exact) <= 1e-9 ? most_Bps : total_Bps / count};
}

struct wiring {
    struct draft *draft;
    const struct clos_plan *plan;
    struct clos *clos;
    uint32_t pods, aggs_per_pod, spines_per_agg;
    uint32_t access, leaf_up, agg_up; /* link classes */
    uint32_t plane;
};

static uint32_t add_switch(struct wiring *wiring, const char *stem, uint32_t number, uint32_t tier,
                           uint32_t group, struct clos_switch range)
{
    uint32_t vertex = draft_switch(wiring->draft, stem, number, tier, group);
    if (!draft_failed(wiring->draft)) {
        wiring->draft->fabric->vertices[vertex].plane = wiring->plane;
        wiring->clos->switches[vertex - wiring->clos->first_switch] = range;
    }
    return vertex;
}

static uint32_t leaf_of_nic(const struct clos_plan *plan, uint32_t nic)
{
    uint32_t block = nic / plan->rails / plan->nics_per_leaf, rail = nic % plan->rails;
    return plan->rails_apart ? rail * (plan->leaves / plan->rails) + block
                             : block * plan->rails + rail;
}

static uint32_t leaf_group(const struct wiring *wiring, uint32_t leaf)
{
    const struct clos_plan *plan = wiring->plan;
    if (plan->rails_apart) {
        return leaf / (plan->leaves / plan->rails);
    }
    if (plan->rails > 1) {
        return leaf % plan->rails;
    }
    return wiring->spines_per_agg > 0 ? leaf / wiring->clos->leaves_per_pod : NO_INDEX;
}

static void wire_leaves(struct wiring *wiring)
{
    struct draft *draft = wiring->draft;
    const struct clos_plan *plan = wiring->plan;
    uint32_t first_leaf = draft->fabric->vertex_count;
    const char *stem = plan->leaves == 1 && plan->leaves_per_pod == 0 ? "switch" : "leaf";
    for (uint32_t leaf = 0; leaf < plan->leaves; leaf++) {
        add_switch(wiring, stem, wiring->plane * plan->leaves + leaf, 1, leaf_group(wiring, leaf),
                   (struct clos_switch){leaf, 1, 0, 0});
    }
    for (uint32_t i = 0; i < draft->counts[VERTEX_NIC]; i++) {
        uint32_t nic = draft->nics[i], leaf = leaf_of_nic(plan, i);
        wiring->clos->leaf_of[nic] = leaf;
        draft->fabric->vertices[nic].group = plan->rails > 1 ? i % plan->rails : NO_INDEX;
        draft_link(draft, nic, first_leaf + leaf, wiring->access);
    }
}

static void wire_plane(struct wiring *wiring)
{
    struct draft *draft = wiring->draft;
    const struct clos_plan *plan = wiring->plan;
    uint32_t first_leaf = draft->fabric->vertex_count, first_agg = first_leaf + plan->leaves;
    uint32_t aggs = wiring->pods * wiring->aggs_per_pod;
    uint32_t spines = wiring->aggs_per_pod * wiring->spines_per_agg;
    wire_leaves(wiring);
    for (uint32_t agg = 0; agg < aggs; agg++) {
        uint32_t pod = agg / wiring->aggs_per_pod, first = pod * plan->leaves_per_pod;
        uint32_t count = MIN(plan->leaves_per_pod, plan->leaves - first);
        uint32_t vertex =
            add_switch(wiring, spines > 0 ? "agg" : "spine", wiring->plane * aggs + agg, 2,
                       spines > 0 || plan->rails_apart ? pod : NO_INDEX,
                       (struct clos_switch){first, count, 1, count});
        for (uint32_t leaf = first; leaf < first + count; leaf++) {
            draft_link(draft, first_leaf + leaf, vertex, wiring->leaf_up);
        }
    }
    for (uint32_t spine = 0; spine < spines; spine++) {
        struct clos_switch range = {0, plan->leaves, plan->leaves_per_pod, wiring->pods};
        uint32_t vertex =
            add_switch(wiring, "spine", wiring->plane * spines + spine, 3, NO_INDEX, range);
        for (uint32_t pod = 0; pod < wiring->pods; pod++) {
            uint32_t agg = pod * wiring->aggs_per_pod + spine / wiring->spines_per_agg;
            draft_link(draft, first_agg + agg, vertex, wiring->agg_up);
        }
    }
}

static uint32_t class_of(struct draft *draft, struct bundle bundle, double planes, bool at_nic)
{
    struct link_class link = network_link(draft->wire, bundle.rate_Bps / planes, at_nic);
    return bundle.count > 0 ? draft_class(draft, link) : NO_INDEX;
}

bool clos_build(struct draft *draft, const struct clos_params *params, const struct clos_plan *plan,
                struct error *error)
{
    double nic_Bps = draft->wire->rate_Bps, planes = (double)params->planes, pods = 0;
    struct bundle leaf_up = {0}, agg_up = {0};
    if (plan->leaves_per_pod > 0) {
        pods = ceil((double)plan->leaves / plan->leaves_per_pod);
        leaf_up = bundle_of(plan->nics_per_leaf * nic_Bps / params->oversubscription,
                            params->uplink_rate_Bps > 0 ? params->uplink_rate_Bps : nic_Bps);
    }
    if (plan->pod_oversubscription > 0) {
        agg_up = bundle_of(plan->leaves_per_pod * leaf_up.rate_Bps / plan->pod_oversubscription,
                           leaf_up.rate_Bps);
    }
    double switches = planes * (plan->leaves + (pods + agg_up.count) * leaf_up.count);
    double links = planes * (plan->gpus + (plan->leaves + pods * agg_up.count) * leaf_up.count);
    if (!draft_has_room(draft, switches, links, error)) {
        return false;
    }
    draft_nodes(draft, plan->gpus, (struct node_plan){0});
    struct clos *clos = draft_alloc(draft, 1, sizeof *clos);
    if (!clos) {
        return true;
    }
    *clos = (struct clos){
        .shape = {.next = clos_next, .bisect = clos_bisect},
        .leaf_of = draft_alloc(draft, draft->fabric->vertex_count, sizeof(uint32_t)),
        .first_switch = draft->fabric->vertex_count,
        .switches = draft_alloc(draft, (size_t)switches, sizeof(struct clos_switch)),
        .leaves = plan->leaves,
        .leaves_per_pod = MAX(plan->leaves_per_pod, 1),
        .pods_joined = agg_up.count > 0,
        .leaf_up_nics = leaf_up.count * leaf_up.rate_Bps / nic_Bps,
        .pod_up_nics = leaf_up.count * agg_up.count * agg_up.rate_Bps / nic_Bps,
    };
    draft->fabric->shape = &clos->shape;
    struct wiring wiring = {
        draft, plan, clos, (uint32_t)pods, (uint32_t)leaf_up.count, (uint32_t)agg_up.count, 0,
        0,     0,    0};
    wiring.access = class_of(draft, (struct bundle){1, nic_Bps}, planes, true);
    wiring.leaf_up = class_of(draft, leaf_up, planes, false);
    wiring.agg_up = class_of(draft, agg_up, planes, false);
    for (; wiring.plane < params->planes && !draft_failed(draft); wiring.plane++) {
        wire_plane(&wiring);
    }
    return true;
}

bool clos_plan_blocks(struct clos_params *params, const struct node_spec *node, uint32_t rails,
                      int64_t usual_nodes_per_leaf, struct clos_plan *plan, struct error *error)
{
    struct fabric_size size;
    if (!size_resolve(&params->size, node, 0, &size, error)) {
        return false;
    }
    if (params->nodes_per_leaf < 0) {
        params->nodes_per_leaf = MIN(size.nodes, usual_nodes_per_leaf);
    }
    uint32_t leaves = (uint32_t)divide_up(size.nodes, params->nodes_per_leaf) * rails;
    *plan =
        (struct clos_plan){.gpus = (uint32_t)size.gpus,
                           .leaves = leaves,
                           .nics_per_leaf = (uint32_t)(params->nodes_per_leaf * node->nics / rails),
                           .leaves_per_pod = leaves,
                           .rails = rails};
    if (params->nodes_per_pod <= 0) {
        return params->pod_oversubscription <= 0 ||
               FAIL_KEY(error, "pod_oversubscription", "two tiers have no pods; add nodes_per_pod");
    }
    if (params->nodes_per_pod % params->nodes_per_leaf != 0) {
        return FAIL_KEY(
            error, "nodes_per_pod",
            "a pod holds whole leaves; give a multiple of nodes_per_leaf, which is %lld",
            (long long)params->nodes_per_leaf);
    }
    if (params->pod_oversubscription < 0) {
        params->pod_oversubscription = 1;
    }
    plan->leaves_per_pod = (uint32_t)(params->nodes_per_pod / params->nodes_per_leaf) * rails;
    plan->pod_oversubscription = params->pod_oversubscription;
    return true;
}
