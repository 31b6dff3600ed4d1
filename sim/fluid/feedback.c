/* What goes back to a sender: marks, ACKs and telemetry, for the same controls that packets drive.
 */
#include "sim/fluid/state.h"

#include "sim/nic/watch.h"

/* Marks closer than this are one to a control that runs on timers. */
#define MARK_SPACING_S 1e-6
/* Past this many in a tick, their number hardly depends on luck. */
#define MANY_MARKS 6
/* Of a base round trip, the mean part that lies after a switch's queue. */
#define AFTER_QUEUE_SHARE 0.75
/* A probe is taken to need this many times the round trip that the queues suggest. */
#define PROBE_TRIPS 2

static struct marks *marks_at(const struct fluid *fluid, uint32_t index)
{
    return (struct marks *)fluid->marks.items + index;
}

static uint64_t slot_of(const struct fluid *fluid, double time_s)
{
    return (uint64_t)(time_s * TICK_RANGE / fluid->usual_tick_s);
}

/* Feedback waits in the same queues as data. */
static double back_wait_s(const struct fluid *fluid, const struct flow *flow)
{
    double wait_s = 0;
    for (const uint32_t *back = &fluid->paths.items[flow->back_path]; *back != NO_INDEX; back++) {
        wait_s += fluid->ports[*back]->wait_s;
    }
    return wait_s;
}

static void send_marks(struct fluid *fluid, const struct hop *hop, uint32_t count)
{
    uint32_t marked_flow = hop->flow;
    struct flow *flow = flow_at(fluid, marked_flow);
    fluid->marked_packets += count * fluid->stride;
    if (!flow->controlled) {
        return;
    }
    double due_s = fluid->marked_until_s + AFTER_QUEUE_SHARE * flow->base_rtt_s +
                   back_wait_s(fluid, flow) -
                   fluid->marking_s * (count > 1 ? 0.5 : random_share(&hop->port->random));
    for (hop++; hop->port; hop++) {
        due_s += hop->port->wait_s;
    }
    uint32_t index = pool_take(&fluid->marks, sizeof(struct marks));
    if (index == NO_INDEX) {
        out_of_memory(fluid->events);
        return;
    }
    uint32_t *slot =
        &fluid->calendar[MAX(slot_of(fluid, due_s), fluid->next_slot) % CALENDAR_SLOTS];
    *marks_at(fluid, index) = (struct marks){*slot, marked_flow, count, fluid->now_s, due_s};
    *slot = index + 1;
    flow->marks++;
    fluid->marks_pending++;
}

/* Counts off the tick's packets flow by flow, with a random number only for each that is marked. */
void port_mark(struct fluid *fluid, struct fluid_port *port)
{
    double queued_bytes = port->queued_bytes + port->growth_Bps * fluid->tick_s / 2;
    double probability = ecn_probability(fluid->switches, port->index, queued_bytes / port->width);
    double marks_per_Bps = probability * fluid->marking_s / fluid->packet_bytes;
    if (fluid->held_delay_s > 0) {
        fluid->marked_packets += port->out_Bps * marks_per_Bps * fluid->stride;
        return;
    }
    if (port->out_Bps * marks_per_Bps <= port->packets_to_mark) {
        port->packets_to_mark -= port->out_Bps * marks_per_Bps;
        return;
    }
    double left = probability < 1 ? port->packets_to_mark : random_share(&port->random);
    for (size_t i = 0; i < port->hops.count; i++) {
        const struct hop *hop = &fluid->hops[port->hops.items[i]];
        left -= hop[1].in_Bps * marks_per_Bps;
        if (left >= 0) {
            continue;
        }
        uint32_t count = left < -MANY_MARKS ? (uint32_t)-left : 0;
        for (left += count; left < 0; count++) {
            left += probability < 1
                        ? probability + (1 - probability) * random_exponential(&port->random)
                        : 1;
        }
        send_marks(fluid, hop, count);
    }
    port->packets_to_mark = left;
}

/* A mark is due when the queues ahead of it would have drained at their present pace, which behind
 * a pause can be far too late. But queues keep order, so no mark comes after an imagined probe that
 * set out later. One that did would hold its flow down long after the congestion. */
static bool is_overtaken(const struct fluid *fluid, struct flow *flow, const struct marks *marks)
{
    if (fluid->now_s >= flow->probe_back_s) {
        flow->cleared_s = flow->probe_sent_s;
        flow->probe_back_s = HUGE_VAL;
    }
    double trip_s = flow->base_rtt_s + fluid->tick_s + back_wait_s(fluid, flow);
    for (const struct hop *hop = &fluid->hops[flow->first_hop + 1]; hop->port; hop++) {
        trip_s += hop->port->wait_s;
    }
    if (fluid->now_s + PROBE_TRIPS * trip_s < flow->probe_back_s) {
        flow->probe_sent_s = fluid->now_s;
        flow->probe_back_s = fluid->now_s + PROBE_TRIPS * trip_s;
    }
    return marks->made_s < flow->cleared_s;
}

static void take_marks(struct fluid *fluid, const struct marks *marks)
{
    const struct nics *nics = fluid->nics;
    struct flow *flow = flow_at(fluid, marks->flow);
    flow->marks--;
    fluid->marks_pending--;
    fluid->oldest_mark_s = MAX(fluid->oldest_mark_s, fluid->now_s - marks->made_s);
    if (is_overtaken(fluid, flow, marks)) {
        return;
    }
    if (nics->control->acks_every_packet) {
        flow->marked_packets += marks->count;
        return;
    }
    struct transport *transport = flow_transport(fluid, flow);
    uint32_t notices = MIN(marks->count, (uint32_t)(fluid->tick_s / MARK_SPACING_S) + 1);
    double gap_s = fluid->tick_s / notices, time_s = marks->due_s - (fluid->tick_s - gap_s) / 2;
    for (uint32_t i = 0; i < notices; i++) {
        struct feedback notice = {.now_ps = s_to_ps(time_s + i * gap_s), .marked_packets = 1};
        nics->control->take_feedback(context_of(nics, transport), transport->control_state,
                                     &transport->pace, &notice);
    }
    flow->marked = true;
    flow->control_s = fluid->now_s;
    if (flow->sending) {
        port_wake_at(fluid, fluid->hops[flow->first_hop].port, fluid->now_s);
    }
}

void marks_deliver(struct fluid *fluid)
{
    uint64_t end_slot =
        slot_of(fluid, fluid->now_s + fluid->tick_s / 2 + fluid->usual_tick_s / TICK_RANGE / 2);
    for (; fluid->marks_pending && fluid->next_slot < end_slot; fluid->next_slot++) {
        uint32_t *link = &fluid->calendar[fluid->next_slot % CALENDAR_SLOTS];
        while (*link) {
            uint32_t index = *link - 1;
            struct marks marks = *marks_at(fluid, index);
            if (slot_of(fluid, marks.due_s) > fluid->next_slot) {
                link = &marks_at(fluid, index)->next; /* due on a later lap */
                continue;
            }
            *link = marks.next;
            pool_give(&fluid->marks, sizeof marks, index);
            take_marks(fluid, &marks);
        }
    }
    fluid->next_slot = MAX(fluid->next_slot, end_slot);
}

/* One ACK stands for a tick's. Returns the round trip. */
static double acknowledge(struct fluid *fluid, struct flow *flow, struct transport *transport)
{
    const struct nics *nics = fluid->nics;
    union {
        struct telemetry telemetry;
        char room[sizeof(struct telemetry) + HOPS_MAX * sizeof(struct hop_report)];
    } echo;
    struct telemetry *telemetry = &echo.telemetry;
    telemetry->hop_count = 0;
    double back_s = flow->base_rtt_s + back_wait_s(fluid, flow), trip_s = back_s;
    double acked_bytes = flow->sent_bytes;
    const struct hop *hop = &fluid->hops[flow->first_hop + 1];
    for (; hop->port; hop++) {
        const struct fluid_port *port = hop->port;
        trip_s += port->wait_s;
        acked_bytes -= hop_backlog_bytes(fluid, hop);
        if (nics->control->reads_hops && fluid->links->ports[port->index].of_switch &&
            telemetry->hop_count < fluid->links->telemetry_hops) {
            telemetry->hops[telemetry->hop_count++] = (struct hop_report){
                fluid->now_ps, (int64_t)(port_sent_bytes(fluid, port) / port->width),
                (int64_t)(port_queued_bytes(fluid, port) / port->width), port->index,
                (float)((port->capacity_Bps - port->ack_Bps) / port->width)};
        }
    }
    acked_bytes -= hop->in_Bps * back_s;
    if (fluid->in_tick && acked_bytes - flow->acked_bytes >= fluid->packet_bytes) {
        double payload_share = nics->framing.mtu_bytes / fluid->packet_bytes;
        struct feedback ack = {s_to_ps(fluid->now_s), (int64_t)(acked_bytes * payload_share),
                               (int64_t)(flow->sent_bytes * payload_share), flow->marked_packets,
                               nics->control->telemetry_bytes ? telemetry : NULL};
        telemetry->sent_ps = ack.now_ps - s_to_ps(trip_s);
        flow->acked_bytes = acked_bytes;
        flow->marked_packets = 0;
        nics->control->take_feedback(context_of(nics, transport), transport->control_state,
                                     &transport->pace, &ack);
    }
    return trip_s;
}

static double window_packets(const struct nics *nics, const struct transport *transport)
{
    const struct pace *pace = &transport->pace;
    return ceil((double)context_of(nics, transport)->base_window_bytes * pace->rate_Bps /
                pace->line_Bps / nics->framing.mtu_bytes);
}

void flow_watch(const struct fluid *fluid, const struct flow *flow, double elapsed_s)
{
    const struct nics *nics = fluid->nics;
    const struct hop *hop = &fluid->hops[flow->first_hop + 1];
    double packets = hop->in_Bps * elapsed_s / fluid->packet_bytes;
    struct watch_sample sample = {fluid->now_ps - s_to_ps(elapsed_s), fluid->now_ps,
                                  .payload_bytes = packets * nics->framing.mtu_bytes};
    if (flow->controlled && nics->control->windowed) {
        sample.window_bytes =
            window_packets(nics, flow_transport(fluid, flow)) * nics->framing.mtu_bytes;
    } else if (flow->controlled && fluid->held_delay_s > 0 && !nics->control->pulls) {
        sample.window_bytes = flow->window_bytes;
    }
    if (flow->acknowledged) {
        for (sample.rtt_s = flow->base_rtt_s + back_wait_s(fluid, flow); hop->port; hop++) {
            sample.rtt_s += hop->port->wait_s;
        }
    }
    if (packets > 0) {
        watch_add(nics, flow->connection, sample);
    }
}

/* A rate holds for a tick, so it is taken from the middle of the coming one. */
void flow_control(struct fluid *fluid, struct flow *flow)
{
    const struct nics *nics = fluid->nics;
    const struct control_kind *control = nics->control;
    struct transport *transport = flow_transport(fluid, flow);
    const struct pace *pace = &transport->pace;
    double middle_s = fluid->now_s + fluid->tick_s / 2, window_Bps = HUGE_VAL;
    transport->paced_s += (flow->unbooked_bytes - flow->paced_bytes) / pace->rate_Bps;
    flow->paced_bytes = flow->unbooked_bytes;
    if (control->acks_every_packet) {
        double trip_s = acknowledge(fluid, flow, transport);
        window_Bps = control->windowed
                         ? window_packets(nics, transport) * fluid->packet_bytes / trip_s
                         : HUGE_VAL;
    }
    if (control->before_send) {
        control->before_send(context_of(nics, transport), transport->control_state,
                             &transport->pace, s_to_ps(middle_s));
    }
    double paced_Bps = pace->rate_Bps < pace->line_Bps ? pace->rate_Bps : HUGE_VAL;
    flow->want_Bps = MIN(MIN(paced_Bps, window_Bps), flow->cap_Bps);
    /* A cut may follow its mark by a little. */
    flow->control_s = flow->marked || control->acks_every_packet ? fluid->now_s
                      : pace->rise_ps > 0                        ? ps_to_s(pace->rise_ps)
                                                                 : HUGE_VAL;
    flow->marked = false;
}

/* ACKs are a few percent of the data, so a few percent of them can wait. */
void flow_load_ack_path(struct fluid *fluid, struct flow *flow, double rate_Bps)
{
    double change_Bps = (rate_Bps - flow->acked_Bps) * fluid->ack_share;
    if (fabs(rate_Bps - flow->acked_Bps) <= 0.05 * flow->acked_Bps) {
        return;
    }
    flow->acked_Bps = rate_Bps;
    for (const uint32_t *back = &fluid->paths.items[flow->back_path]; *back != NO_INDEX; back++) {
        struct fluid_port *port = fluid->ports[*back];
        port->ack_Bps += change_Bps;
        port->load_Bps += change_Bps;
        port->ack_base_bytes -= change_Bps * fluid->run_s;
        if (port->wake_s > fluid->next_tick_s &&
            (port->saturated || port->load_Bps > port->capacity_Bps * FULL_LOAD)) {
            port_schedule(fluid, port);
        }
    }
}
