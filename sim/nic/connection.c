/* Opens connections, and finds them new paths. */
#include <math.h>

#include "base/containers/array.h"
#include "sim/faults/fault_plan.h"
#include "sim/nic/watch.h"

static uint64_t identity(uint64_t flow_group_key, const struct send *send)
{
    return hash_add(hash_add(flow_group_key, map_pair(send->from, send->to)), send->channel);
}

uint32_t connection_hash(const struct nics *nics, const struct send *send, uint32_t part)
{
    return (uint32_t)hash_add(identity(nics->flow_groups[send->flow_group].hash, send), part);
}

/* Yet to be planned. */
static struct path way_back(const struct path *path)
{
    return (struct path){.route = {path->route.to, path->route.from, NO_INDEX, NO_INDEX},
                         .hash = (uint32_t)hash_mix(path->hash),
                         .first_lane = LANE_NONE,
                         .part = path->part};
}

/* A path that cannot be planned keeps its last route, to account for what it carried. */
static void plan(struct nics *nics, const struct connection *connection, struct path *path)
{
    bool forward = path == &connection->path;
    struct route route;
    struct path_kind kind = connection_path_kind(connection, forward);
    if (router_plan(routes_router(nics->routes, kind), path->route.from, path->route.to,
                    forward && connection->via_rail, &route)) {
        path->route = route;
        path_open(nics->routes, path, connection->traffic_class, kind);
    } else {
        path->first_lane = LANE_NONE;
    }
}

struct first_link {
    struct nics *nics;
    double rate_Bps;
};

static bool find_first_link(void *context, uint32_t lane)
{
    struct first_link *first = context;
    const struct wire *wire =
        port_plain_wire(first->nics->links, lane_port(first->nics->links, lane));
    if (wire->link->medium != MEDIUM_NETWORK) {
        return true;
    }
    first->rate_Bps = wire->rate_Bps;
    return false;
}

/* Of the first network link. */
static double line_rate_Bps(struct nics *nics, const struct connection *connection)
{
    struct first_link first = {nics, nics->control_context.nic_rate_Bps};
    path_visit(nics->routes, &connection->path, false,
               (struct path_visitor){&first, find_first_link});
    return first.rate_Bps;
}

struct trip {
    struct nics *nics;
    int64_t time_ps;
};

static bool add_both_ways(void *context, uint32_t lane)
{
    struct trip *trip = context;
    trip->time_ps +=
        2 * port_plain_wire(trip->nics->links, lane_port(trip->nics->links, lane))->latency_ps;
    return true;
}

static void open_fifo(struct nics *nics, const struct connection *connection, double fifo_bytes)
{
    struct trip trip = {nics, 1};
    path_visit(nics->routes, &connection->path, false, (struct path_visitor){&trip, add_both_ways});
    struct transport *transport = transport_of(nics, connection);
    transport->round_trip_ps = trip.time_ps;
    transport->fifo_Bps = fifo_bytes / connection->path.parts / ps_to_s(trip.time_ps);
    nics->links->slowest_Bps = MIN(nics->links->slowest_Bps, transport->fifo_Bps);
}

static bool open_transport(struct nics *nics, struct connection *connection,
                           const struct send *send, bool networked)
{
    bool reliable = connection->reroutes || (networked && nics->links->needs.loses_packets);
    bool controlled = networked && nics->control;
    bool acknowledged = reliable || (networked && nics->network->ack_every != KEY_UNSET) ||
                        (controlled && nics->control->acks_every_packet) ||
                        (connection->has_entropy && nics->routes->balancer->learn);
    double rate_cap_Bps = send->rate_cap_Bps;
    bool paced = controlled || rate_cap_Bps > 0 || send->fifo_bytes > 0;
    if (!acknowledged && !paced && !connection->has_entropy) {
        return true;
    }
    connection->transport = pool_take(&nics->transports, nics->transport_size);
    if (connection->transport == NO_INDEX) {
        return false;
    }
    struct transport *transport = transport_of(nics, connection);
    memset(transport, 0, nics->transport_size);
    transport->rate_cap_Bps = rate_cap_Bps > 0 ? rate_cap_Bps / connection->path.parts : HUGE_VAL;
    transport->controlled = controlled;
    transport->paced = paced;
    transport->acknowledged = acknowledged;
    transport->between_sites =
        nics->fabric->vertices[send->from].site != nics->fabric->vertices[send->to].site;
    nics->uses_acks |= acknowledged;
    transport->kind = reliable && !nics->fluid
                          ? network_transport(nics->network, connection->spreads)
                          : &no_transport;
    if (transport->kind->by_packet && !networked) {
        transport->kind = &selective_transport;
    }
    transport->resend.first = transport->early.first = NO_INDEX;
    transport->pace.rate_Bps = HUGE_VAL;
    transport->back = way_back(&connection->path);
    nics->links->slowest_Bps = MIN(nics->links->slowest_Bps, transport->rate_cap_Bps);
    if (connection->has_entropy) {
        entropy_start(nics, connection);
    }
    if (send->fifo_bytes > 0) {
        open_fifo(nics, connection, send->fifo_bytes);
    }
    if (acknowledged || controlled) {
        plan(nics, connection, &transport->back);
    }
    if (controlled) {
        congestion_start(nics, transport, line_rate_Bps(nics, connection));
    }
    return true;
}

static bool starts_on_nvlink(const struct nics *nics, const struct path *path)
{
    return path->first_lane < LANE_NONE &&
           port_class(nics->fabric, lane_port(nics->links, path->first_lane))->medium ==
               MEDIUM_NVLINK;
}

/* Whether no link that flips can touch a send's connections. Then they lose nothing to it, and need
 * no ACKs. Its stripes share out the live links, so all of them move if one does. */
static bool is_steady(struct nics *nics, const struct send *send, const struct route *route,
                      uint32_t parts)
{
    struct routes *routes = nics->routes;
    bool networked = route_crosses_network(nics->fabric, route);
    bool has_feedback =
        networked && (nics->control || routes->balancer->learn ||
                      nics->links->needs.loses_packets || nics->network->ack_every != KEY_UNSET);
    struct path path = {.parts = (uint16_t)parts};
    bool steady =
        router_plan(routes->steady_router, send->from, send->to, send->via_rail, &path.route) &&
        path.route.exit_nic == route->exit_nic && path.route.entry_nic == route->entry_nic;
    for (; steady && path.part < parts; path.part++) {
        path.hash = connection_hash(nics, send, path.part);
        struct path back = way_back(&path);
        steady = path_is_steady(routes, &path, networked && nics->links->needs.spreads) &&
                 (!has_feedback ||
                  (router_plan(routes->steady_router, send->to, send->from, false, &back.route) &&
                   path_is_steady(routes, &back, routes->entropies > 0)));
    }
    return steady;
}

/* One for each queue pair and stripe. Where chunks spread, each first port is a stripe. */
static uint32_t open_parts(struct nics *nics, const struct send *send)
{
    struct route route = {send->from, send->to, NO_INDEX, NO_INDEX};
    bool planned = router_plan(nics->routes->router, send->from, send->to, send->via_rail, &route);
    route.from = send->from;
    route.to = send->to;
    bool networked = !planned || route_crosses_network(nics->fabric, &route);
    bool spreads = networked && nics->links->needs.spreads;
    uint32_t stripes = 1;
    if (planned) {
        stripes = spreads ? path_first_port_count(nics->routes, &route)
                          : path_stripes(nics->routes, &route).parts;
    }
    uint32_t parts = (networked ? (uint32_t)nics->network->queue_pairs : 1) * MAX(stripes, 1);
    parts = MIN(parts, UINT16_MAX);
    uint32_t first = (uint32_t)nics->connection_count;
    if (nics->connection_count + parts >= NO_INDEX ||
        !ARRAY_RESERVE(nics->connections, nics->connection_capacity, first + parts)) {
        return NO_INDEX;
    }
    bool reroutes =
        nics->links->needs.reroutes && (!planned || !is_steady(nics, send, &route, parts));
    struct flow_group *flow_group = &nics->flow_groups[send->flow_group];
    for (uint32_t part = 0; part < parts; part++) {
        struct connection *connection = &nics->connections[first + part];
        *connection =
            (struct connection){.path = {route, connection_hash(nics, send, part), LANE_NONE,
                                         HOP_AT_END, (uint16_t)part, (uint16_t)parts},
                                .transport = NO_INDEX,
                                .oldest = NO_INDEX,
                                .receiving = NO_INDEX,
                                .sending = NO_INDEX,
                                .traffic_class = send->traffic_class,
                                .spreads = spreads,
                                .has_entropy = spreads && nics->routes->entropies,
                                .via_rail = send->via_rail,
                                .reroutes = reroutes,
                                .watched = watch_of(nics, &route) != NULL,
                                .flow_group = send->flow_group,
                                .channel = send->channel + send->settings,
                                .older = flow_group->newest_connection,
                                .end_loss = send->end_loss,
                                .started_ps = now_ps(nics->events)};
        flow_group->newest_connection = (uint32_t)nics->connection_count++;
        if (planned) {
            path_open(nics->routes, &connection->path, send->traffic_class,
                      connection_path_kind(connection, true));
        }
        end_loss_mark(nics, connection);
        connection->starts_on_nvlink = starts_on_nvlink(nics, &connection->path);
        if (!open_transport(nics, connection, send, networked)) {
            return NO_INDEX;
        }
    }
    return first;
}

uint32_t connection_for(struct nics *nics, const struct send *send)
{
    /* Keys are hashes, so a rare clash moves on to the next key. */
    for (uint64_t key = identity(send->flow_group, send) + send->settings;; key++) {
        uint32_t index = map_get(&nics->connection_map, key);
        if (index == NO_INDEX) {
            index = open_parts(nics, send);
            return index != NO_INDEX && map_put(&nics->connection_map, key, index) ? index
                                                                                   : NO_INDEX;
        }
        const struct connection *known = &nics->connections[index];
        if (known->flow_group == send->flow_group &&
            known->channel == send->channel + send->settings &&
            known->path.route.from == send->from && known->path.route.to == send->to) {
            return index;
        }
    }
}

void connections_reroute(struct nics *nics)
{
    for (uint32_t i = 0; i < nics->connection_count; i++) {
        struct connection *connection = &nics->connections[i];
        if (!connection->reroutes) {
            continue;
        }
        struct path before = connection->path;
        plan(nics, connection, &connection->path);
        plan(nics, connection, &transport_of(nics, connection)->back);
        end_loss_mark(nics, connection);
        if (connection->receiving != NO_INDEX) {
            connection->starts_on_nvlink |= starts_on_nvlink(nics, &connection->path);
        }
        connection->changed_nic |= connection->path.route.exit_nic != before.route.exit_nic ||
                                   connection->path.route.entry_nic != before.route.entry_nic;
        if (connection->path.first_lane == before.first_lane) {
            connection->path.hop = before.hop;
        } else if (connection->listed) {
            sender_unlist(nics, before.first_lane, i);
        }
    }
    for (uint32_t i = 0; i < nics->connection_count; i++) {
        if (nics->connections[i].reroutes) {
            sender_resume(nics, i);
        }
    }
}

bool connection_is_cut_off(const struct nics *nics, const struct connection *connection)
{
    return connection->receiving != NO_INDEX &&
           (connection->path.first_lane == LANE_NONE ||
            (nics->faults->takes_links_down && connection->transport != NO_INDEX &&
             transport_of(nics, connection)->acknowledged &&
             transport_of(nics, connection)->back.first_lane == LANE_NONE));
}
