/* What the fluid model's files share.
 *
 * Every amount is a line in time, so that a rate can change between ticks without touching more
 * than its own path. There are two clocks. Messages, and counts of bytes sent, follow the run's.
 * Queues and controls follow the network's own, which in a leap runs `stride` times slower. */
#pragma once

#include <math.h>

#include "sim/fluid/fluid.h"
#include "sim/stats/stats.h"
#include "sim/switch/buffers.h"

#define HOPS_MAX 16
#define SEGMENTS 6
/* A mark is passed over once a lap, so a lap outlasts most of the waits in a GPU that relays. */
#define CALENDAR_SLOTS 65536
/* The usual tick is this many of the shortest, each of which has a slot in the calendar. */
#define TICK_RANGE 8
/* A load this little over capacity is rounding. */
#define FULL_LOAD (1 + 1e-9)

enum fluid_event {
    FLUID_TICK,
    FLUID_SETTLE,
    FLUID_MESSAGE_END, /* of a port's senders */
    FLUID_TAIL,
    FLUID_DELIVERY,
};

/* A flow at one port. A flow's hops lie in a row, from its sender's port to one with no port, so
 * the rate out of a hop is the rate into the next. */
struct hop {
    double in_Bps;
    double backlog_bytes; /* at the port's `since_s`, had the present rates held since */
    struct fluid_port *port;
    float
        cost; /* the port's time that a byte takes, in bytes: above 1 where software wastes some */
    uint32_t flow;
    uint32_t place; /* in the port's list; of a free row, the next one's index + 1 */
    /* A long queue is first in, first out by segments. Only its front is served. */
    float front_bytes, segment_bytes[SEGMENTS];
};

struct indexes {
    uint32_t *items;
    size_t count, capacity;
};

/* A port, or a bundle of ports that spreading loads alike. Rates and amounts are of all of them. */
struct fluid_port {
    double capacity_Bps;
    double skewed_Bps; /* of that, what is left idle once its fullest member is full */
    double out_Bps, sent_base_bytes;
    double load_Bps; /* what goes out, by its cost, and the ACKs */
    double wait_s;   /* in its queue, at the middle of the tick */
    double ack_Bps, ack_base_bytes;
    double since_s, queued_bytes, growth_Bps;
    double held_base_bytes, held_growth_Bps; /* of what it sent, waiting at the far end */
    double wake_s;                           /* when a tick must next solve it */
    bool queueing;                           /* changes of rate stop here, until it is solved */
    bool saturated;                          /* it sends all that it may */
    bool throttled;                          /* and that is less than its link could */
    bool in_order;                           /* its queue is in segments */
    bool unheeded; /* some window on it is at rest, and must be woken for a queue */
    bool scheduled, listed, marks, limited;
    uint8_t level;       /* its furthest place in a path; ports are solved upstream first */
    uint8_t pause_depth; /* throttled ports in a row, from this one on */
    uint8_t first_segment, segment_count;
    uint32_t pass; /* in which it was last solved */
    struct indexes hops, senders;
    struct fluid_port *next_scheduled;

    double own_Bps, own_base_bytes; /* the part of what it sends that starts here */
    double unsolved_Bps;            /* changes of its inflow since it was solved */
    double service_Bps;             /* the recent mean of what it may send */
    double segment_bytes[SEGMENTS], closed_bytes;
    double round_packets, duty; /* see senders_share() */
    double packets_to_mark;
    struct random random;
    int64_t solved_ps, message_end_ps;

    uint32_t index, lane; /* of the first port, and its first lane */
    double width, latency_s;
    uint32_t most_flows;
    bool trunk;  /* it runs between switches */
    bool pooled; /* its members have unlike rates, and carry in proportion */
    double luck; /* of its fullest member under hashing, in standard deviations */
    struct fluid_buffer *near, *far;
    double buffered_bytes; /* as `near` knows it */
    double paused_share, pauses;
    double peak_bytes, deepest_bytes; /* since it was booked: as reported, and as stepped */
    double slowed_s_per_byte;
    int64_t booked_ps, pauses_booked_ps;
    struct fluid_port *older;
};

/* The memory of a vertex, or of like switches. */
struct fluid_buffer {
    double used_bytes, level_bytes; /* of each */
    uint32_t tick, throttled_ports;
    uint32_t count;
};

/* ECN marks on their way to a sender. */
struct marks {
    uint32_t next, flow, count; /* `next` in its slot of the calendar: index + 1 */
    double made_s, due_s;
};

/* A connection, while it has bytes or marks anywhere. */
struct flow {
    uint32_t connection;
    uint32_t first_hop;
    double left_bytes; /* of its present message, on the wire */
    double want_Bps;
    double control_s;                   /* when its control must next be asked */
    double sent_bytes;                  /* by the network's clock */
    double unbooked_bytes, paced_bytes; /* the latter are in its transport's `paced_s` */
    bool sending, controlled, acknowledged, lingering;
    bool marked; /* since its control was last asked */
    uint8_t hop_count;
    uint32_t marks, marked_packets; /* on their way, and for the next ACK */
    uint32_t tails;                 /* messages that have left and not arrived */
    uint32_t back_path, next_lingering;
    double window_bytes, line_Bps, resized_s; /* see windows.c */
    double cap_Bps, acked_Bps, acked_bytes;
    double latency_s, base_rtt_s;
    double probe_sent_s, probe_back_s, cleared_s; /* see is_overtaken() */
    int64_t woke_ps, delivery_ps;
};

/* The last byte of a message, waiting in a queue. */
struct tail {
    uint32_t flow, hop;
    double
        goal_bytes; /* it leaves when the port has passed on this much; NAN before it has queued */
    double delay_s; /* to add at the end */
};

struct connection_slot {
    uint32_t flow; /* NO_INDEX while it has none */
    uint32_t path; /* in `paths`: its ports, NO_INDEX, those of its ACKs, NO_INDEX */
};

/* Ports that spreading loads alike, and switches that hold alike. */
struct bundles {
    uint32_t *first_port; /* by port */
    uint32_t *next_port;  /* of the same bundle, or NO_INDEX */
    uint32_t *first_vertex;
};

struct fluid {
    int64_t now_ps;
    double run_s, now_s;
    double tick_s, next_tick_s, stride;
    double packet_bytes;
    struct hop *hops;
    struct pool flows, marks, tails;
    struct fluid_port *scheduled[HOPS_MAX];
    struct fluid_port **ticking; /* each once, as `listed` says */
    size_t ticking_count;
    uint32_t pass, tick_count;
    uint32_t trunk_tick; /* the last that counted in `trunk_held_s` */
    bool in_pass, in_tick, settle_due, gave_up;

    int64_t tick_ps; /* of the next; NEVER_PS if none is due */
    int64_t base_ps, last_start_ps;
    double base_s, marked_until_s, marking_s;
    double coarse_share; /* its resolution, if that is below 1 */
    bool stretches;      /* past `usual_tick_s`, for old flows */
    double usual_tick_s, steady_s, ramp_s;
    double senders, woke_sum_s, longest_wait_s;
    double oldest_mark_s; /* the age of those that came since the stride was chosen */
    double last_end_s;    /* when a sender last ran out of messages */
    double held_delay_s;  /* above 0 if a window stands in for the control; see windows.c */
    double ack_share, marked_packets;
    uint32_t lingering, marks_pending;
    uint64_t next_slot;
    uint32_t *calendar; /* of marks, by when they are due: index + 1 */
    struct fluid_totals totals;

    size_t hop_count, hop_capacity;
    uint32_t free_rows[HOPS_MAX + 1]; /* by hop count; index + 1 */
    struct connection_slot *slots;
    size_t slot_count, slot_capacity;
    struct indexes paths;
    double *scratch; /* two for each sender of a port */
    size_t scratch_capacity;
    struct fluid_port **ports; /* by a bundle's first port; made when first used */
    struct fluid_port *newest_port;
    struct fluid_buffer *buffers;
    struct bundles bundles;
    uint64_t seed;

    struct events *events;
    struct links *links;
    struct switches *switches;
    struct routes *routes;
    struct nics *nics;
    struct link_bytes *link_bytes;
    struct arena *arena;
};

/* bundles.c */
bool bundles_find(struct fluid *fluid);
/* Of its members' loads under hashing, as a share of their mean; 0 if spreading is even. */
double bundle_deviation(const struct fluid *fluid, const struct fluid_port *port, size_t flows);
void bundle_draw_luck(const struct fluid *fluid, struct fluid_port *port);
/* Sets `skewed_Bps`. Call when its flows have changed. */
void bundle_skew(const struct fluid *fluid, struct fluid_port *port);

/* clock.c */
void clock_read(struct fluid *fluid);
/* Call before anything that a leap did not foresee. */
void clock_end_leap(struct fluid *fluid);
/* Has the port solved before time moves on. */
void port_schedule(struct fluid *fluid, struct fluid_port *port);

/* flows.c */
/* Its present message has left; it takes up the next, or stops sending. */
void flow_end_message(struct fluid *fluid, uint32_t index, double rate_Bps);
void flow_follow_tail(struct fluid *fluid, struct tail tail);
void flow_deliver(struct fluid *fluid, uint32_t index);
void flows_close_lingering(struct fluid *fluid);

/* queues.c */
void port_solve(struct fluid *fluid, struct fluid_port *port);
/* Changes the rate out of a hop, and so into all after it, as far as the next queue. */
void hop_add_rate(struct fluid *fluid, struct hop *hop, double change_Bps);

/* backpressure.c */
/* What pauses or credits leave of `capacity_Bps`. */
double port_allowed_Bps(struct fluid *fluid, struct fluid_port *port, double capacity_Bps);
/* Whether the far end may have to hold it back within two ticks. */
bool port_nears_limit(struct fluid *fluid, struct fluid_port *port);
/* Its queue, less what a tick let in beyond the limits that frames would have kept. */
double port_depth_bytes(struct fluid *fluid, const struct fluid_port *port);
void port_note_throttle(struct fluid *fluid, struct fluid_port *port, double idle_share);

/* senders.c */
/* Moves the port's senders on to now. Returns the load that they want. */
double senders_advance(struct fluid *fluid, struct fluid_port *port, double elapsed_s);
/* Of `capacity_Bps` while the port is not paused, they get `allowed_Bps` in all. */
void senders_share(struct fluid *fluid, struct fluid_port *port, double allowed_Bps,
                   double capacity_Bps);

/* feedback.c */
void port_mark(struct fluid *fluid, struct fluid_port *port);
/* Gives the controls the marks that are due by the middle of the coming tick. */
void marks_deliver(struct fluid *fluid);
/* Gives its control what has come back, and sets `want_Bps` and `control_s`. */
void flow_control(struct fluid *fluid, struct flow *flow);
/* Tells its watch of the time since its port was last solved. */
void flow_watch(const struct fluid *fluid, const struct flow *flow, double elapsed_s);
void flow_load_ack_path(struct fluid *fluid, struct flow *flow, double rate_Bps);

/* windows.c */
/* Sets `want_Bps` and `control_s`, in place of flow_control(). */
void flow_hold_delay(struct fluid *fluid, struct flow *flow);
/* The port has a queue, which the senders of its flows must hear of. */
void port_wake_windows(struct fluid *fluid, struct fluid_port *port);
/* What its queues hold before they trim; HUGE_VAL if they never do. */
double port_trim_bytes(const struct fluid *fluid, const struct fluid_port *port);

/* books.c */
/* Counts for each of its ports what it has sent since last time, and `backlog_weight` times what
 * has yet to pass that port. */
void flow_book(struct fluid *fluid, struct flow *flow, double backlog_weight);
void port_book_pauses(struct fluid *fluid, struct fluid_port *port);
void port_read_capacity(const struct fluid *fluid, struct fluid_port *port);

static inline struct flow *flow_at(const struct fluid *fluid, uint32_t index)
{
    return (struct flow *)fluid->flows.items + index;
}

static inline struct transport *flow_transport(const struct fluid *fluid, const struct flow *flow)
{
    return transport_of(fluid->nics, &fluid->nics->connections[flow->connection]);
}

static inline void fluid_at(struct fluid *fluid, int64_t time_ps, enum fluid_event event,
                            uint32_t index)
{
    events_at(fluid->events, time_ps, EVENT_FLUID, (uint64_t)event << 32 | index);
}

static inline void fluid_give_up(struct fluid *fluid)
{
    fluid->gave_up = true;
    events_look_up(fluid->events);
}

static inline double port_sent_bytes(const struct fluid *fluid, const struct fluid_port *port)
{
    return port->sent_base_bytes + port->out_Bps * fluid->run_s;
}

static inline void port_add_out(const struct fluid *fluid, struct fluid_port *port,
                                double change_Bps, double load_Bps)
{
    port->out_Bps += change_Bps;
    port->sent_base_bytes -= change_Bps * fluid->run_s;
    port->load_Bps += load_Bps;
}

static inline double port_held_bytes(const struct fluid *fluid, const struct fluid_port *port)
{
    return port->held_base_bytes + port->held_growth_Bps * fluid->now_s;
}

static inline void port_add_held(const struct fluid *fluid, struct fluid_port *port,
                                 double change_Bps)
{
    port->held_growth_Bps += change_Bps;
    port->held_base_bytes -= change_Bps * fluid->now_s;
}

static inline double port_queued_bytes(const struct fluid *fluid, const struct fluid_port *port)
{
    double bytes = port->queued_bytes + port->growth_Bps * (fluid->now_s - port->since_s);
    return MAX(bytes, 0);
}

/* From a pause or a resume being due until its effect arrives, with the gap between their levels.
 */
static inline double port_pause_trip_s(const struct fluid *fluid, const struct fluid_port *port)
{
    double gap_bytes = fluid->links->lanes[port->lane].buffer->resume_gap_bytes;
    return 2 * port->latency_s +
           (gap_bytes + 2 * fluid->packet_bytes) * port->width / port->capacity_Bps;
}

static inline double hop_backlog_bytes(const struct fluid *fluid, const struct hop *hop)
{
    double elapsed_s = hop->port->queueing ? fluid->now_s - hop->port->since_s : 0;
    return hop->backlog_bytes + (hop->in_Bps - hop[1].in_Bps) * elapsed_s;
}

/* The rate that would clear, in one tick, all of it that may be served. */
static inline double hop_demand_Bps(const struct hop *hop, bool in_order, double ticks_per_s)
{
    double demand_Bps = in_order ? (double)hop->front_bytes * ticks_per_s
                                 : hop->in_Bps + hop->backlog_bytes * ticks_per_s;
    return MAX(demand_Bps, 0);
}

/* Has the first tick from `time_s` on solve the port. */
static inline void port_wake_at(struct fluid *fluid, struct fluid_port *port, double time_s)
{
    port->wake_s = MIN(port->wake_s, time_s);
    if (!port->listed && time_s < HUGE_VAL) {
        port->listed = true;
        fluid->ticking[fluid->ticking_count++] = port;
    }
}
