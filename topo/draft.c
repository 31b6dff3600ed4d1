/* Adding vertices and links, within the limits on a fabric's size. */
#include "topo/draft.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "topo/index.h"

bool draft_start(struct draft *draft, struct error *error)
{
    draft->fabric = calloc(1, sizeof *draft->fabric);
    if (!draft->fabric) {
        return FAIL_MEMORY(error);
    }
    draft->fabric->virtual_channels = 1;
    return true;
}

void draft_abandon(struct draft *draft)
{
    fabric_destroy(draft->fabric);
    free(draft->nics);
    map_free(&draft->classes);
    map_free(&draft->own_nics);
    *draft = (struct draft){0};
}

static bool refuse_size(struct error *error)
{
    return FAIL(error, "the fabric is too large; the limits are %s GPUs, %s vertices and %s links",
                format_count((double)FABRIC_MAX_GPUS).text,
                format_count((double)FABRIC_MAX_VERTICES).text,
                format_count((double)FABRIC_MAX_LINKS).text);
}

struct fabric *draft_finish(struct draft *draft, struct error *error)
{
    struct fabric *fabric = NULL;
    draft->fabric->gpu_count = draft->counts[VERTEX_GPU];
    if (draft->too_large) {
        refuse_size(error);
    } else if (draft->no_memory || !fabric_make_index(draft->fabric)) {
        error_set_no_memory(error);
    } else {
        fabric = draft->fabric;
        draft->fabric = NULL;
    }
    draft_abandon(draft);
    return fabric;
}

bool draft_has_room(const struct draft *draft, double vertices, double links, struct error *error)
{
    return (draft->fabric->vertex_count + vertices <= (double)FABRIC_MAX_VERTICES &&
            draft->fabric->link_count + links <= (double)FABRIC_MAX_LINKS) ||
           refuse_size(error);
}

void *draft_alloc(struct draft *draft, size_t count, size_t item_size)
{
    void *items = arena_alloc(&draft->fabric->arena, count, item_size);
    draft->no_memory |= !items;
    return items;
}

struct vertex draft_numbered(const struct draft *draft, enum vertex_kind kind, uint32_t node)
{
    return (struct vertex){.kind = kind,
                           .stem = vertex_kind_names[kind],
                           .number = draft->counts[kind],
                           .node = node,
                           .group = NO_INDEX,
                           .forwards = kind != VERTEX_GPU && kind != VERTEX_NIC};
}

uint32_t draft_add(struct draft *draft, struct vertex vertex)
{
    struct fabric *fabric = draft->fabric;
    uint32_t *count = &draft->counts[vertex.kind];
    draft->too_large |= fabric->vertex_count >= FABRIC_MAX_VERTICES ||
                        (vertex.kind == VERTEX_GPU && *count >= FABRIC_MAX_GPUS);
    if (draft_failed(draft)) {
        return 0;
    }
    if (!ARRAY_RESERVE(fabric->vertices, draft->vertex_capacity, fabric->vertex_count + 1) ||
        (vertex.kind == VERTEX_NIC &&
         !ARRAY_RESERVE(draft->nics, draft->nic_capacity, *count + 1))) {
        draft->no_memory = true;
        return 0;
    }
    if (vertex.kind == VERTEX_NIC) {
        draft->nics[*count] = fabric->vertex_count;
    }
    ++*count;
    fabric->vertices[fabric->vertex_count] = vertex;
    return fabric->vertex_count++;
}

uint32_t draft_switch(struct draft *draft, const char *stem, uint32_t number, uint32_t tier,
                      uint32_t group)
{
    return draft_add(draft, (struct vertex){VERTEX_SWITCH, tier, stem, number, NO_INDEX, group,
                                            .plane = 0, .forwards = true});
}

uint32_t draft_own_nic(struct draft *draft, uint32_t gpu)
{
    uint32_t nic = map_get(&draft->own_nics, gpu);
    if (nic == NO_INDEX && !draft_failed(draft)) {
        nic =
            draft_add(draft, draft_numbered(draft, VERTEX_NIC, draft->fabric->vertices[gpu].node));
        draft_link(draft, gpu, nic,
                   draft_class(draft, (struct link_class){.medium = MEDIUM_DIRECT}));
        draft->no_memory |= !map_put(&draft->own_nics, gpu, nic);
    }
    return draft_failed(draft) ? 0 : nic;
}

/* Two classes that differ have the same 64-bit hash too seldom to matter. */
static uint64_t hash_class(const struct link_class *link)
{
    const double reals[] = {link->rate_Bps, link->efficiency, link->loss};
    const int64_t wholes[] = {link->medium,
                              link->latency_ps,
                              link->jitter.distribution,
                              link->jitter.range_ps,
                              link->channel.enabled,
                              link->channel.min_window_slots,
                              link->channel.max_window_slots};
    return hash_bytes(hash_bytes(0, reals, sizeof reals), wholes, sizeof wholes);
}

uint32_t draft_class(struct draft *draft, struct link_class link)
{
    struct fabric *fabric = draft->fabric;
    uint64_t hash = hash_class(&link);
    uint32_t known = map_get(&draft->classes, hash);
    if (known != NO_INDEX) {
        return known;
    }
    if (!ARRAY_RESERVE(fabric->classes, draft->class_capacity, fabric->class_count + 1) ||
        !map_put(&draft->classes, hash, fabric->class_count)) {
        draft->no_memory = true;
        return 0;
    }
    fabric->classes[fabric->class_count] = link;
    return fabric->class_count++;
}

struct link_class network_link(const struct wire_spec *wire, double rate_Bps, bool at_nic)
{
    struct link_class link = {
        .medium = MEDIUM_NETWORK, .rate_Bps = rate_Bps, .latency_ps = wire->latency_ps};
    if (at_nic) {
        link.jitter = link_jitter(wire->jitter);
        link.channel = link_channel(wire->channel);
    }
    return link;
}

void draft_link(struct draft *draft, uint32_t a, uint32_t b, uint32_t class_index)
{
    struct fabric *fabric = draft->fabric;
    draft->too_large |= fabric->link_count >= FABRIC_MAX_LINKS;
    if (draft_failed(draft)) {
        return;
    }
    if (!ARRAY_RESERVE(fabric->links, draft->link_capacity, fabric->link_count + 1)) {
        draft->no_memory = true;
        return;
    }
    fabric->links[fabric->link_count++] = (struct link){{a, b}, class_index};
}

/* `low` is not above `high`. False if nothing joins such vertices. */
static bool medium_between(enum vertex_kind low, enum vertex_kind high, enum medium stated,
                           enum medium *medium)
{
    if (high == VERTEX_SWITCH || (low == VERTEX_NIC && high == VERTEX_NIC)) {
        *medium = MEDIUM_NETWORK;
        return low == VERTEX_GPU || low == VERTEX_NIC || low == VERTEX_SWITCH;
    }
    if (low == VERTEX_NVSWITCH || high == VERTEX_NVSWITCH) {
        *medium = MEDIUM_NVLINK;
        return low != VERTEX_NIC && high == VERTEX_NVSWITCH;
    }
    if (high == VERTEX_GPU) {
        *medium = stated;
        return stated != MEDIUM_DIRECT;
    }
    *medium = high == VERTEX_NIC && stated == MEDIUM_DIRECT ? MEDIUM_DIRECT : MEDIUM_PCIE;
    return true;
}

bool draft_written_link(struct draft *draft, uint32_t a, uint32_t b, struct link_class link,
                        struct error *error)
{
    if (draft_failed(draft)) {
        return true;
    }
    const struct fabric *fabric = draft->fabric;
    enum vertex_kind kind_a = fabric->vertices[a].kind, kind_b = fabric->vertices[b].kind;
    if (a == b) {
        return FAIL(error, "the link joins %s to itself; give two different ends",
                    vertex_name(fabric, a).text);
    }
    if (!medium_between(MIN(kind_a, kind_b), MAX(kind_a, kind_b), link.medium, &link.medium)) {
        return FAIL(error,
                    "no link can join %s (%s) to %s (%s); NVSwitches join GPUs, PCIe switches and "
                    "CPUs join GPUs and NICs, and network switches join NICs",
                    vertex_name(fabric, a).text, vertex_kind_names[kind_a],
                    vertex_name(fabric, b).text, vertex_kind_names[kind_b]);
    }
    if (link.medium == MEDIUM_DIRECT) {
        link = (struct link_class){.medium = MEDIUM_DIRECT};
    } else if (!(link.rate_Bps >= LINK_MIN_BPS && link.rate_Bps <= LINK_MAX_BPS)) {
        return FAIL(error, "the link from %s to %s has a rate of %s; give between %s and %s",
                    vertex_name(fabric, a).text, vertex_name(fabric, b).text,
                    format_bit_rate(link.rate_Bps).text, format_bit_rate(LINK_MIN_BPS).text,
                    format_bit_rate(LINK_MAX_BPS).text);
    }
    if (link.medium != MEDIUM_NETWORK &&
        (link.loss > 0 || link.jitter.range_ps > 0 || link.channel.enabled)) {
        return FAIL(error,
                    "the link from %s to %s is inside a node, where nothing is lost or late; "
                    "keep loss, jitter and channel for network links",
                    vertex_name(fabric, a).text, vertex_name(fabric, b).text);
    }
    if (link.channel.enabled && (kind_a == VERTEX_SWITCH) == (kind_b == VERTEX_SWITCH)) {
        return FAIL(error, "a shared channel cannot join %s to %s; it joins endpoints to a switch",
                    vertex_name(fabric, a).text, vertex_name(fabric, b).text);
    }
    if (link.medium == MEDIUM_NETWORK) {
        a = kind_a == VERTEX_GPU ? draft_own_nic(draft, a) : a;
        b = kind_b == VERTEX_GPU ? draft_own_nic(draft, b) : b;
    }
    draft_link(draft, a, b, draft_class(draft, link));
    return true;
}
