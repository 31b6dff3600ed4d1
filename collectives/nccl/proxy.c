#include "collectives/nccl/proxy.h"

#include "collectives/nccl/protocol.h"

int64_t proxy_latency_ps(struct schedule *schedule, enum nccl_protocol protocol, double bytes)
{
    const struct proxy_costs *proxy = &costs_of(schedule)->proxy;
    double wire_bytes = bytes * (1 + protocols[protocol].flag_share);
    enum handshake handshake = wire_bytes > (double)proxy->eager_bytes    ? HANDSHAKE_RENDEZVOUS
                               : wire_bytes > (double)proxy->inline_bytes ? HANDSHAKE_EAGER
                                                                          : HANDSHAKE_INLINE;
    schedule->facts.handshake = handshake;
    bool scans = protocol == NCCL_LL && proxy->scan_rate_Bps > 0;
    return (handshake >= HANDSHAKE_EAGER ? proxy->fetch_ps : 0) +
           (handshake == HANDSHAKE_RENDEZVOUS ? proxy->rendezvous_ps : 0) +
           (scans ? s_to_ps(bytes / proxy->scan_rate_Bps) : 0);
}

/* Each NIC has a proxy. A connection uses one at each end, and a node receives as many messages as
 * it sends, so the sender's are charged for both. */
void proxy_charge(struct schedule *schedule, struct messages messages)
{
    const struct nccl_costs *costs = costs_of(schedule);
    double nics = MAX(schedule->domains.fewest_nics, 1), bytes = fmax(messages.bytes, 1);
    schedule->posting = (struct posting){bytes, 2 * ps_to_s(costs->proxy.post_ps) /
                                                    fmin(nics, 2 * messages.connections)};
    double under_way = fmin(ceil(size_of(schedule) / bytes), FIFO_SLOTS * messages.connections);
    double polls = messages.are_polled ? fmax(under_way - 1, 0) / nics : 0;
    schedule->network_costs.delay_ps += proxy_latency_ps(schedule, messages.protocol, bytes) +
                                        s_to_ps(polls * ps_to_s(costs->proxy.poll_ps));
    schedule->network_costs.end_loss = 1 - costs->network_efficiency;
}

void proxy_note(struct schedule *schedule)
{
    const struct posting *posting = &schedule->posting;
    if (posting->post_s == 0) {
        return;
    }
    double node_bytes = schedule->facts.network_bytes / schedule->domains.count;
    double busy_s = node_bytes / posting->message_bytes * posting->post_s;
    if (busy_s > schedule->facts.closed_form.time_s / 2) {
        plan_note(schedule,
                  "the closed form leaves out the %s for which a node's proxies post messages",
                  format_time(busy_s).text);
    }
}
