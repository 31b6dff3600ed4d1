/* What the engine knows of each account's traffic, after a run. */
#pragma once

#include "base/text.h"
#include "sim/engine.h"
#include "topo/cuts.h"

struct account_summary {
    struct cut_bound cut;
    uint32_t busiest_port; /* by the time that this account's bytes held it; NO_INDEX if none */
    double link_bound_s;
    uint32_t busiest_flows; /* its connections that use that port */
    double nvlink_bytes;    /* payload that entered NVLink or PCIe to reach another GPU */
    double nic_bytes;       /* payload that entered the network */
};

/* False if memory runs out. */
bool engine_account_summary(struct engine *engine, uint32_t account,
                            struct account_summary *summary);

/* Says what the account's undelivered sends wait for, naming a flow and a link: "3 transfers; gpu4
 * to gpu0 has 12 MB to go and is paused at leaf1->spine0". False if it has none. */
bool engine_describe_waiting(struct engine *engine, uint32_t account, struct text *text);

struct network_totals {
    int64_t chunk_hops, pauses, ecn_marks, drops, retransmitted_bytes, peak_queue_bytes;
    double payload_bytes; /* of all sends */
};

/* Cheap enough to call from keep_going(). */
struct network_totals engine_totals(const struct engine *engine);
