/* Sets the fluid model up, with a tick that suits the network. */
#include <stdlib.h>

#include "sim/cc/pulls.h"
#include "sim/fluid/state.h"
#include "sim/transport/uet.h"

/* The usual tick at resolution 1. Each was the longest that bench/fidelity found harmless. */
#define TICK_BYTES 6.4e6     /* that a NIC sends, where only flow control acts */
#define TICK_KMINS 1         /* where marks act */
#define TICK_MARKED_S 32e-6  /* and at most, since such controls also run on timers */
#define TICK_ROUND_TRIPS 1.5 /* where every ACK acts */
#define MTU_MAX_BYTES 16384
#define FEW_PACKETS 8
/* Ticks without a new flow, before leaps begin; and the control's ramps that they wait too. */
#define STEADY_TICKS 128
#define STEADY_HELD_TICKS 32 /* a window that holds a delay settles in a few round trips */
#define STEADY_RAMPS 10

/* Packets, ACKs and marks must be fine enough to blur into rates. */
static bool is_smooth(const struct network_spec *network)
{
    const struct control_kind *control = network_control(network);
    int64_t kmin_bytes = network->ecn.kmin_bytes;
    if (network_transport(network, false)->by_packet &&
        !(control->held_delay_s && network_queue(network)->trims)) {
        return false;
    }
    return network->mtu_bytes <= MTU_MAX_BYTES && network->ack_bytes <= network->mtu_bytes / 8 &&
           (kmin_bytes == KEY_UNSET || kmin_bytes >= FEW_PACKETS * network->mtu_bytes) &&
           (!control->windowed || network->ack_every < FEW_PACKETS) &&
           (!network_has_congestion_control(network) || control->ramp_s || control->held_delay_s);
}

static bool works_by_trips(const struct control_kind *control)
{
    return control->acks_every_packet || control->held_delay_s;
}

bool fluid_applies(const struct engine_setup *setup)
{
    const struct fabric *fabric = setup->fabric;
    const struct balancer_kind *balancer = network_balancer(setup->network);
    bool applies = setup->traffic_classes == 1 && is_smooth(setup->network) &&
                   (!balancer->uneven || balancer->pick);
    /* A control that works by round trips sets the tick, and sites have two very different ones. */
    applies &= fabric->site_count == 1 || !works_by_trips(network_control(setup->network));
    for (uint32_t i = 0; i < fabric->class_count; i++) {
        const struct link_class *link = &fabric->classes[i];
        applies &= link->loss == 0 && link->jitter.range_ps == 0 && !link->channel.enabled;
    }
    return applies;
}

static double usual_tick_s(const struct nics *nics)
{
    const struct control_kind *control = nics->control;
    double nic_Bps = nics->links->nic_rate_Bps;
    if (!control) {
        return TICK_BYTES / nic_Bps;
    }
    if (control->held_delay_s) {
        return ps_to_s(nics->control_context.longest_trip_ps);
    }
    if (control->acks_every_packet) {
        return TICK_ROUND_TRIPS * ps_to_s(nics->control_context.base_rtt_ps);
    }
    return fmin(TICK_KMINS * (double)nics->network->ecn.kmin_bytes / nic_Bps, TICK_MARKED_S);
}

static double answers_per_packet(const struct nics *nics)
{
    const struct network_spec *network = nics->network;
    if (!network_transport(network, false)->by_packet) {
        return 1 / (double)MAX(network->ack_every, 1);
    }
    double acks = 1 / ceil((double)uet_ack_bytes(nics) / nics->framing.full_bytes);
    return acks + (uet_pulls(nics) ? 1.0 / PULL_PACKETS : 0);
}

static bool has_loss(const struct faults *faults)
{
    bool loses = false;
    for (size_t i = 0; i < faults->effect_count; i++) {
        loses |= faults->effects[i].kind == EFFECT_LOSS && faults->effects[i].value > 0;
    }
    return loses;
}

static bool allocate(struct fluid *fluid)
{
    const struct fabric *fabric = fluid->links->fabric;
    struct arena *arena = fluid->arena;
    fluid->ports = arena_alloc(arena, port_count(fabric), sizeof(struct fluid_port *));
    fluid->ticking = arena_alloc(arena, port_count(fabric), sizeof(struct fluid_port *));
    fluid->buffers = arena_alloc(arena, fabric->vertex_count, sizeof *fluid->buffers);
    fluid->calendar = arena_alloc(arena, CALENDAR_SLOTS, sizeof *fluid->calendar);
    if (!fluid->calendar || !fluid->ports || !fluid->ticking || !fluid->buffers ||
        !bundles_find(fluid)) {
        return false;
    }
    for (uint32_t vertex = 0; vertex < fabric->vertex_count; vertex++) {
        fluid->buffers[fluid->bundles.first_vertex[vertex]].count++;
    }
    return true;
}

struct fluid *fluid_create(struct stats *parts, double resolution)
{
    struct nics *nics = parts->nics;
    struct fluid *fluid = arena_alloc(parts->arena, 1, sizeof *fluid);
    if (!fluid) {
        return NULL;
    }
    double packet_bytes = nics->framing.full_bytes;
    /* A tick shorter than a few packets could only cost more than they do. */
    double tick_s = fmax(usual_tick_s(nics), 8 * packet_bytes / parts->links->nic_rate_Bps);
    const struct control_kind *control = nics->control;
    double ramp_s = control && control->ramp_s ? control->ramp_s(&nics->control_context) : 0;
    *fluid = (struct fluid){
        .stride = 1,
        .gave_up = has_loss(parts->faults),
        .packet_bytes = packet_bytes,
        .tick_ps = NEVER_PS,
        .usual_tick_s = tick_s / resolution,
        .coarse_share = fmin(resolution, 1),
        .stretches = control && !works_by_trips(control),
        .held_delay_s =
            control && control->held_delay_s ? control->held_delay_s(&nics->control_context) : 0,
        .steady_s = (control && control->held_delay_s ? STEADY_HELD_TICKS : STEADY_TICKS) * tick_s *
                    resolution,
        .ramp_s = STEADY_RAMPS * ramp_s * resolution,
        .ack_share = nics->framing.ack_bytes / packet_bytes * answers_per_packet(nics),
        .lingering = NO_INDEX,
        .totals.tick_s = tick_s / resolution,
        /* Each resolution has its own luck, so that two runs show how much luck matters. */
        .seed = hash_add(parts->links->seed, (uint64_t)(resolution * 1024)),
        .events = parts->events,
        .links = parts->links,
        .switches = parts->switches,
        .routes = parts->routes,
        .nics = nics,
        .link_bytes = parts->link_bytes,
        .arena = parts->arena,
    };
    return allocate(fluid) ? fluid : NULL;
}

void fluid_destroy(struct fluid *fluid)
{
    if (!fluid) {
        return;
    }
    for (struct fluid_port *port = fluid->newest_port; port; port = port->older) {
        free(port->hops.items);
        free(port->senders.items);
    }
    pool_free(&fluid->flows);
    pool_free(&fluid->marks);
    pool_free(&fluid->tails);
    free(fluid->hops);
    free(fluid->slots);
    free(fluid->paths.items);
    free(fluid->scratch);
}

bool fluid_gave_up(const struct fluid *fluid)
{
    return fluid->gave_up;
}

struct fluid_totals engine_fluid_totals(const struct engine *engine)
{
    const struct fluid *fluid = engine_stats(engine)->nics->fluid;
    return fluid ? fluid->totals : (struct fluid_totals){0};
}
