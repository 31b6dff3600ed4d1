/* What NCCL's proxies cost: the CPU threads that hand each message to the network's plug-in. */
#pragma once

#include "collectives/schedule/algorithm.h"

/* What a node sends to others in a ring or a tree. */
struct messages {
    enum nccl_protocol protocol;
    double bytes;       /* the payload of each */
    double connections; /* side by side */
    bool are_polled;    /* a tree's, of which the first waits while all under way are polled */
};

/* The latency that a message gains by its size. Notes its handshake in the schedule's facts. */
int64_t proxy_latency_ps(struct schedule *schedule, enum nccl_protocol protocol, double bytes);
/* Sets `posting`, and adds the proxies' latency and the NICs' efficiency to `network_costs`. */
void proxy_charge(struct schedule *schedule, struct messages messages);
/* Once the schedule is planned. */
void proxy_note(struct schedule *schedule);
