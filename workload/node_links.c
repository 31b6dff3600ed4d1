#include "workload/node_links.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/map.h"
#include "topo/routing.h"

struct joint_link joint_link_of(const struct fabric *fabric, uint32_t vertex, enum medium medium)
{
    struct joint_link joint = {0};
    for (uint32_t i = fabric->first_out[vertex]; i < fabric->first_out[vertex + 1]; i++) {
        const struct link_class *link = port_class(fabric, fabric->out_ports[i]);
        if (link->medium == medium) {
            joint.link = link;
            joint.rate_Bps += link->rate_Bps;
        }
    }
    return joint;
}

/* With a port or a vertex, it names a load. */
enum site_of_load {
    LOAD_PORT,
    LOAD_OUT,
    LOAD_IN,
};

struct load {
    double bytes, rate_Bps;
    uint32_t pcie_port; /* or NO_INDEX */
};

struct loads {
    const struct fabric *fabric;
    struct load *list;
    size_t count, capacity;
    struct map by_site;
    bool failed;
};

static void add_load(struct loads *loads, enum site_of_load site, uint32_t at, enum medium medium,
                     double bytes)
{
    uint32_t index = map_get(&loads->by_site, map_pair(site, at));
    if (index < loads->count) {
        loads->list[index].bytes += bytes;
        return;
    }
    if (!ARRAY_RESERVE(loads->list, loads->capacity, loads->count + 1) ||
        !map_put(&loads->by_site, map_pair(site, at), (uint32_t)loads->count)) {
        loads->failed = true;
        return;
    }
    loads->list[loads->count++] =
        site == LOAD_PORT
            ? (struct load){bytes, port_class(loads->fabric, at)->rate_Bps, at}
            : (struct load){bytes, joint_link_of(loads->fabric, at, medium).rate_Bps, NO_INDEX};
}

/* Traffic can spread over a GPU's NVLinks and a NIC's links, so each set counts as one. */
static void add_route(struct loads *loads, struct router *router, const struct route *route,
                      double bytes)
{
    const struct fabric *fabric = loads->fabric;
    if (route->exit_nic != NO_INDEX) {
        add_load(loads, LOAD_OUT, route->exit_nic, MEDIUM_NETWORK, bytes);
    }
    if (route->entry_nic != NO_INDEX) {
        add_load(loads, LOAD_IN, route->entry_nic, MEDIUM_NETWORK, bytes);
    }
    for (struct route_step step = {0}; router_step(router, route, &step);) {
        enum medium medium = port_class(fabric, step.port)->medium;
        uint32_t from = port_from(fabric, step.port), to = port_to(fabric, step.port);
        if (medium == MEDIUM_PCIE) {
            add_load(loads, LOAD_PORT, step.port, medium, bytes);
        }
        if (medium == MEDIUM_NVLINK && fabric->vertices[from].kind == VERTEX_GPU) {
            add_load(loads, LOAD_OUT, from, medium, bytes);
        }
        if (medium == MEDIUM_NVLINK && fabric->vertices[to].kind == VERTEX_GPU) {
            add_load(loads, LOAD_IN, to, medium, bytes);
        }
    }
}

static struct busiest_link find_busiest(const struct loads *loads)
{
    struct busiest_link busiest = {0};
    uint32_t port = NO_INDEX;
    for (size_t i = 0; i < loads->count; i++) {
        const struct load *load = &loads->list[i];
        if (load->rate_Bps > 0 && load->bytes / load->rate_Bps > busiest.time_s) {
            busiest.time_s = load->bytes / load->rate_Bps;
            busiest.rate_Bps = load->rate_Bps;
            port = load->pcie_port;
        }
    }
    if (port != NO_INDEX) {
        busiest.is_pcie = true;
        busiest.name = port_phrase(loads->fabric, port);
    }
    return busiest;
}

static uint32_t vertex_of(const struct fabric *fabric, const struct layout *layout,
                          uint32_t endpoint)
{
    return endpoint < layout->count ? fabric->rank_vertex[layout->seats[endpoint].rank]
                                    : layout->reducers[endpoint - layout->count].vertex;
}

static bool weigh(const void *context, const struct layout *layout, const struct pair_load *pairs,
                  size_t count, struct busiest_link *busiest)
{
    const struct fabric *fabric = context;
    struct router *router = router_create(fabric);
    if (!router) {
        return false;
    }
    struct loads loads = {.fabric = fabric};
    for (const struct pair_load *at = pairs; at < pairs + count && !loads.failed; at++) {
        struct route route;
        if (at->from != at->to &&
            router_plan(router, vertex_of(fabric, layout, at->from),
                        vertex_of(fabric, layout, at->to), at->via_rail, &route)) {
            add_route(&loads, router, &route, at->bytes);
        }
    }
    *busiest = find_busiest(&loads);
    bool ok = !loads.failed && !router_failed(router);
    router_destroy(router);
    free(loads.list);
    map_free(&loads.by_site);
    return ok;
}

struct link_gauge node_links_gauge(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->class_count; i++) {
        if (fabric->classes[i].medium == MEDIUM_PCIE) {
            return (struct link_gauge){fabric, weigh};
        }
    }
    return (struct link_gauge){0};
}
