/* When ports are solved: at once for a change that cannot wait, and else tick by tick. Ticks grow
 * with the age of the flows. Once no flow has started for long, the run leaps: each tick's rates
 * are credited `stride` times over, while queues and controls go on at their own pace. */
#include "sim/fluid/state.h"

#define AGE_TICKS 8    /* flows last at least this many ticks */
#define OLD_TICKS 128  /* flows of this age bear longer ones, up to twice the usual */
#define LEAP_EVERY 8   /* ticks between two choices of the stride */
#define STEADY_WAITS 5 /* no leap until this many of the longest wait in a queue have passed */
/* Of the time that leaps waited for, the share that is kept for the flows' end. */
#define LANDING_SHARE .25
#define SPARE_TICKS 1e5 /* that a run may take beyond one for each packet */

void clock_read(struct fluid *fluid)
{
    fluid->now_ps = now_ps(fluid->events);
    fluid->run_s = ps_to_s(fluid->now_ps);
    fluid->now_s = fluid->base_s + ps_to_s(fluid->now_ps - fluid->base_ps) / fluid->stride;
}

void port_schedule(struct fluid *fluid, struct fluid_port *port)
{
    if (port->scheduled) {
        return;
    }
    if (fluid->in_pass && port->pass == fluid->pass) {
        port_wake_at(fluid, port,
                     fluid->now_s); /* ACKs, or paths in a circle, could go on for ever */
        return;
    }
    port->scheduled = true;
    port->next_scheduled = fluid->scheduled[port->level];
    fluid->scheduled[port->level] = port;
    if (!fluid->in_pass && !fluid->settle_due) {
        fluid->settle_due = true;
        fluid_at(fluid, fluid->now_ps, FLUID_SETTLE, 0);
    }
}

/* A byte in a queue counts `stride` times when it arrives, so its sender is credited for that. */
static void set_stride(struct fluid *fluid, double stride)
{
    for (struct fluid_port *port = fluid->newest_port; port; port = port->older) {
        for (size_t i = 0; i < port->senders.count; i++) {
            struct flow *flow = flow_at(fluid, port->senders.items[i]);
            for (const struct hop *hop = &fluid->hops[flow->first_hop + 1]; hop->port; hop++) {
                flow->left_bytes -= (stride - fluid->stride) * hop_backlog_bytes(fluid, hop);
            }
            port_schedule(fluid, port);
        }
    }
    fluid->base_s = fluid->now_s;
    fluid->base_ps = fluid->now_ps;
    fluid->stride = stride;
}

void clock_end_leap(struct fluid *fluid)
{
    fluid->last_start_ps = fluid->now_ps;
    if (fluid->stride > 1) {
        set_stride(fluid, 1);
    }
}

/* A control takes longer to ramp a flow up the faster that flow goes. */
static void choose_stride(struct fluid *fluid)
{
    double quiet_s = ps_to_s(fluid->now_ps - fluid->last_start_ps);
    double steady_s = fmax(fluid->steady_s, STEADY_WAITS * fluid->longest_wait_s);
    steady_s = fmax(steady_s, fluid->oldest_mark_s); /* controls still answer to that time */
    double left_bytes = 0, rate_Bps = 0, stride = 1;
    fluid->longest_wait_s = fluid->oldest_mark_s = 0;
    for (struct fluid_port *port = fluid->newest_port; quiet_s > steady_s && port;
         port = port->older) {
        for (size_t i = 0; i < port->senders.count; i++) {
            const struct flow *flow = flow_at(fluid, port->senders.items[i]);
            double flow_Bps = fluid->hops[flow->first_hop + 1].in_Bps;
            left_bytes += flow->left_bytes - flow_Bps * ps_to_s(fluid->now_ps - port->solved_ps);
            rate_Bps += flow_Bps;
        }
    }
    if (rate_Bps > 0) {
        steady_s += fluid->ramp_s * rate_Bps / fluid->senders / fluid->links->nic_rate_Bps;
        stride = fmax(fmin(quiet_s, left_bytes / rate_Bps / LANDING_SHARE) / steady_s, 1);
    }
    if (fabs(stride / fluid->stride - 1) > 0.1 || (stride == 1 && fluid->stride > 1)) {
        set_stride(fluid, stride);
    }
}

/* With no sender left, the age is that of the draining: a GPU that relays for many others may hold
 * most of a collective's bytes by then. */
static void choose_tick(struct fluid *fluid)
{
    double since_s = fluid->senders > 0 ? fluid->woke_sum_s / fluid->senders : fluid->last_end_s;
    double age_s = fluid->run_s - since_s;
    fluid->tick_s =
        fmin(fmax(age_s / (AGE_TICKS * fluid->coarse_share), fluid->usual_tick_s / TICK_RANGE),
             fluid->usual_tick_s);
    if (fluid->stretches) {
        fluid->tick_s *= fmin(fmax(age_s / (OLD_TICKS * fluid->usual_tick_s), 1), 2);
    }
}

/* Solves the ports that are scheduled, and sees that the next tick comes soon enough. */
static void settle(struct fluid *fluid)
{
    double next_s = fluid->now_s + fluid->tick_s;
    int64_t next_ps = fluid->now_ps + MAX(s_to_ps(fluid->tick_s * fluid->stride), 1);
    bool sooner = fluid->tick_ps - next_ps > (next_ps - fluid->now_ps) / 2;
    fluid->next_tick_s = sooner ? next_s : fluid->next_tick_s;
    for (int level = 0; level < HOPS_MAX;) {
        struct fluid_port *port = fluid->scheduled[level];
        if (port) {
            fluid->scheduled[level] = port->next_scheduled;
            port_solve(fluid, port);
        }
        level = port ? 0 : level + 1;
    }
    fluid->in_pass = fluid->in_tick = false;
    if (sooner && (fluid->ticking_count || fluid->marks_pending || fluid->lingering != NO_INDEX)) {
        fluid_at(fluid, fluid->tick_ps = next_ps, FLUID_TICK, 0);
    }
}

static void begin_pass(struct fluid *fluid)
{
    fluid->in_pass = true;
    fluid->pass++;
    choose_tick(fluid);
}

static void tick(struct fluid *fluid)
{
    fluid->tick_ps = NEVER_PS;
    fluid->in_tick = true;
    begin_pass(fluid);
    marks_deliver(fluid);
    flows_close_lingering(fluid);
    if (++fluid->tick_count % LEAP_EVERY == 0) {
        choose_stride(fluid);
    }
    /* Behind a link that crawls, packets are far fewer than ticks. */
    if (fluid->tick_count > SPARE_TICKS + fluid->nics->payload_bytes / fluid->packet_bytes) {
        fluid_give_up(fluid);
    }
    /* A tick that came early finds its first packets marked already. */
    double until_s = fmax(fluid->now_s + fluid->tick_s, fluid->marked_until_s);
    fluid->marking_s = until_s - fmax(fluid->marked_until_s, fluid->now_s);
    fluid->marked_until_s = until_s;
    fluid->totals.ticked_s += fluid->marking_s * fluid->stride;
    fluid->totals.leapt_s += fluid->marking_s * (fluid->stride - 1);
    size_t kept = 0;
    for (size_t i = 0; i < fluid->ticking_count; i++) {
        struct fluid_port *port = fluid->ticking[i];
        if (port->wake_s <= fluid->now_s + fluid->tick_s / 2) {
            port_schedule(fluid, port);
        }
        port->listed = port->wake_s < HUGE_VAL;
        fluid->ticking[kept] = port;
        kept += port->listed;
    }
    fluid->ticking_count = kept;
    settle(fluid);
}

void fluid_event(struct fluid *fluid, uint64_t argument)
{
    uint32_t index = (uint32_t)argument;
    clock_read(fluid);
    switch ((enum fluid_event)(argument >> 32)) {
    case FLUID_TICK:
        if (fluid->tick_ps == fluid->now_ps) {
            tick(fluid);
        }
        break;
    case FLUID_SETTLE:
        fluid->settle_due = false;
        begin_pass(fluid);
        settle(fluid);
        break;
    case FLUID_MESSAGE_END:
        if (fluid->ports[index]->message_end_ps == fluid->now_ps) {
            port_schedule(fluid, fluid->ports[index]);
        }
        break;
    case FLUID_TAIL: {
        struct tail tail = ((struct tail *)fluid->tails.items)[index];
        pool_give(&fluid->tails, sizeof tail, index);
        flow_follow_tail(fluid, tail);
        break;
    }
    case FLUID_DELIVERY:
        flow_deliver(fluid, index);
    }
}
