#include "study/run/remedy.h"

#include <string.h>

#include "study/run/binding.h"

static bool has_lossy_link(const struct fabric *fabric)
{
    bool found = false;
    for (uint32_t i = 0; i < fabric->class_count; i++) {
        found |= fabric->classes[i].loss > 0;
    }
    return found;
}

/* A link inside a node whose payload alone needs longer than the closed form; else NO_INDEX. */
static uint32_t slow_node_port(const struct ascent *ascent)
{
    const struct account_summary *account = &ascent->rungs[RUNG_SCHEDULE].account;
    if (account->busiest_port == NO_INDEX) {
        return NO_INDEX;
    }
    const struct link_class *link = port_class(ascent->flat, account->busiest_port);
    const struct network_spec *network = &ascent->study->scenario->network;
    double mtu_bytes = (double)network->mtu_bytes;
    double payload_s = account->link_bound_s * mtu_bytes /
                       link_wire_bytes(link, mtu_bytes, (double)network->header_bytes);
    bool is_slow = payload_s > 1.05 * json_get_number(ascent->op, "closed_form_s");
    return is_slow && link->medium != MEDIUM_NETWORK ? account->busiest_port : NO_INDEX;
}

static void schedule_remedy(const struct ascent *ascent, double delta_s, struct text *text)
{
    uint32_t port = slow_node_port(ascent);
    if (json_get_number(ascent->op, "codec_s") > delta_s / 2) {
        text_add(text,
                 "most of it is encoding and decoding, which only a faster codec would remove");
    } else if (json_get_number(ascent->op, "reduction_s") > delta_s / 2) {
        text_add(text,
                 "most of it is local reduction, which a higher node.reduce_rate would remove");
    } else if (ascent->rungs[RUNG_SCHEDULE].launch_s > delta_s / 2) {
        text_add(text,
                 "most of it is launch, which fewer and larger collectives would pay less often");
    } else if (port != NO_INDEX) {
        text_printf(text,
                    "the limit is inside the node, from %s, so a faster link there, or ranks that "
                    "avoid it, would reduce it",
                    port_phrase(ascent->flat, port).text);
    } else {
        text_printf(text, "no fabric removes it, but %slarger messages or larger packets may",
                    json_object_get(ascent->op, "algorithm") ? "another algorithm, " : "");
    }
}

static void capacity_remedy(const struct study *study, uint32_t port, struct text *text)
{
    const struct fabric *fabric = study->fabric;
    text_printf(text, "the fullest link between switches is from %s, so ",
                port_phrase(fabric, port).text);
    if (strcmp(fabric->topology, "dragonfly") != 0) {
        text_add(text,
                 "more capacity there, or a placement that keeps traffic local, would remove it");
    } else if (fabric->vertices[port_from(fabric, port)].group ==
               fabric->vertices[port_to(fabric, port)].group) {
        text_add(text, "more switches in a group, with fewer nodes on each, would reduce it");
    } else {
        text_add(text, "more global links would remove it");
        text_add(text, study->scenario->network.routing == ROUTING_ADAPTIVE
                           ? ""
                           : ", and adaptive routing, which also takes longer paths, may");
    }
}

static void topology_remedy(const struct ascent *ascent, double delta_s, struct text *text)
{
    const struct hindrances *met = &ascent->rungs[RUNG_TOPOLOGY].account.met;
    double ideal_s = ascent->rungs[RUNG_SCHEDULE].account.met.edge_s;
    if (ascent->jitter_s > delta_s / 2) {
        text_add(text, "most of it is jitter, which steadier links or fewer steps would reduce");
    } else if (met->trunk_s > delta_s / 2 &&
               (met->trunk_s > 1.05 * ideal_s || trunks_queued(ascent->study, met))) {
        capacity_remedy(ascent->study, met->trunk_port, text);
    } else {
        text_add(text, "its links have room, so only paths with fewer hops would reduce it");
    }
}

static const char *routing_remedy(const struct network_spec *network)
{
    return network->routing == ROUTING_ADAPTIVE
               ? "each switch sees only its own queues, so routing: spray would remove it"
               : "spraying, adaptive routing or more queue_pairs would remove most of it";
}

static const char *congestion_remedy(const struct ascent *ascent)
{
    const struct study *study = ascent->study;
    const struct network_spec *network = &study->scenario->network;
    const struct foothold *real = &ascent->rungs[RUNG_CONGESTION];
    bool resent = real->account.met.resent;
    if (fabric_has_shared_channel(study->fabric)) {
        return "senders take turns and back off on the shared channel, so links of their own would "
               "remove it, and other back-off windows may reduce it";
    }
    if (resent && real->overflowed && network->flow_control == FLOW_CONTROL_NONE) {
        return "a larger buffer, or lossless flow_control, would reduce it";
    }
    if (resent && has_lossy_link(study->fabric)) {
        return network_resends_selectively(network)
                   ? "links lose packets, so less loss or a shorter retransmit_timeout would "
                     "reduce it"
                   : "links lose packets, so less loss, retransmission: selective or a shorter "
                     "retransmit_timeout would reduce it";
    }
    if (resent && !real->overflowed) {
        return "packets that were only late are sent again, so a longer retransmit_timeout would "
               "reduce it";
    }
    return network_has_congestion_control(network)
               ? "another congestion_control, or other settings for this one, would reduce it"
               : "a larger buffer, or a congestion_control that keeps queues short, would reduce "
                 "it";
}

static const char *interference_remedy(const struct study *study)
{
    if (!study->scenario->faults.count) {
        return "running it apart from the other ops, or on links of its own, would remove it";
    }
    return study->workload->count == 1
               ? "it runs alone, so mending the faults would remove it"
               : "mending the faults and running it apart from the other ops would remove it";
}

void remedy_describe(const struct ascent *ascent, enum rung cause, double delta_s,
                     struct text *text)
{
    switch (cause) {
    case RUNG_SCHEDULE:
        schedule_remedy(ascent, delta_s, text);
        break;
    case RUNG_TOPOLOGY:
        topology_remedy(ascent, delta_s, text);
        break;
    case RUNG_ROUTING:
        text_add(text, routing_remedy(&ascent->study->scenario->network));
        break;
    case RUNG_CONGESTION:
        text_add(text, congestion_remedy(ascent));
        break;
    default:
        text_add(text, interference_remedy(ascent->study));
    }
}
