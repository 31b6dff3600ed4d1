/* The collectives that NCCL runs as sends and receives in one group (src/graph/paths.cc and
 * src/enqueue.cc of 2.30.7). */
#include "collectives/algorithms/exchange.h"
#include "collectives/nccl/kernels.h"
#include "collectives/nccl/protocol.h"
#include "collectives/nccl/proxy.h"

/* A network peer gets a channel for each 14 GB/s of NIC, while there are enough to go round. The
 * count is settled for the communicator, so it falls with the ranks even if few of them talk. */
static uint32_t channels_per_peer(const struct schedule *schedule, uint32_t all_channels)
{
    double wanted = fmin(ceil(nic_link(schedule).rate_Bps / 14e9), NCCL_MAX_CHANNELS);
    uint32_t channels = 1U << log2_up((uint64_t)wanted);
    while (channels > 1 && channels * divide_up(schedule->ranks, 8) > all_channels) {
        channels /= 2;
    }
    return channels;
}

/* Of one channel to a network peer. Where every rank's channels could fill its NIC twice over, they
 * are spared the accounting. */
static double network_channel_Bps(const struct schedule *schedule, uint32_t channels)
{
    double rate_Bps = costs_of(schedule)->p2p.channel_rate_Bps;
    double remote = schedule->ranks - schedule->domains.largest;
    bool is_even = schedule->request.collective == COLLECTIVE_ALLTOALL && !schedule->request.uneven;
    bool has_plenty = is_even && remote * channels * rate_Bps > 2 * nic_link(schedule).rate_Bps;
    return rate_Bps > 0 && !has_plenty ? rate_Bps : (double)INFINITY;
}

static void set_hop_costs(struct schedule *schedule, const struct nccl_plan *plan,
                          double part_bytes)
{
    const struct nccl_costs *costs = costs_of(schedule);
    enum nccl_protocol protocol = plan->choice.protocol;
    double flags = protocols[protocol].flag_share;
    /* The links idle while the first chunk is copied in and the last out. */
    double chunk_bytes = (spans_network(schedule) ? 128.0 : 512.0) * KIB;
    int64_t ends_ps = copy_ps(schedule, protocol, fmin(part_bytes, 2 * chunk_bytes));
    const struct protocol_costs *hops = &costs->protocols[protocol];
    schedule->local_costs = (struct hop_costs){costs->p2p.hop_ps + hops->hop_ps + ends_ps, flags, 0,
                                               1 - costs->p2p.efficiency};
    schedule->network_costs =
        (struct hop_costs){costs->p2p.network_hop_ps + hops->network_hop_ps + ends_ps, flags, 0,
                           1 - costs->p2p.network_efficiency};
}

static void cap_channels(struct schedule *schedule, const struct nccl_plan *plan,
                         uint32_t all_channels, uint32_t peers)
{
    enum nccl_protocol protocol = plan->choice.protocol;
    double wire_share = 1 + protocols[protocol].flag_share;
    double network_Bps = network_channel_Bps(schedule, plan->channels);
    if (plan->channels_forced) {
        /* NCCL's own count fills NVLink. Fewer channels may not, and the peers share them. */
        double peer_Bps = all_channels * channel_rate_Bps(schedule, protocol) / MAX(peers - 1, 1);
        schedule->local_costs.rate_cap_Bps = cap_or_none(peer_Bps * wire_share);
        network_Bps = fmin(network_Bps, peer_Bps / plan->channels);
    }
    schedule->network_costs.rate_cap_Bps = cap_or_none(network_Bps * wire_share);
    if (spans_network(schedule) && network_Bps * plan->channels < nic_link(schedule).rate_Bps) {
        plan_note(schedule, "the closed form leaves out that a peer in another node gets %s, on %s",
                  format_byte_rate(network_Bps * plan->channels).text,
                  plan->channels == 1 ? "one channel"
                                      : label_printf("%u channels", plan->channels).text);
    }
}

static void note_posts(struct schedule *schedule, uint32_t peers, int64_t post_ps)
{
    int64_t remote = MIN(peers, schedule->ranks - schedule->domains.smallest);
    double posts_s = ps_to_s(post_ps) * (double)(remote - 1);
    if (posts_s > schedule->facts.closed_form.time_s / 10) {
        plan_note(schedule,
                  "the closed form leaves out the %s in which a rank's proxy starts its %s peers "
                  "in other nodes",
                  format_time(posts_s).text, format_count((double)remote).text);
    }
}

bool nccl_plan_exchange(struct schedule *schedule, struct nccl_plan *plan, struct error *error)
{
    const struct nccl_costs *costs = costs_of(schedule);
    bool many = spans_network(schedule);
    uint32_t all_channels = 1U << log2_up(plan->graphs.channels);
    uint32_t peers = schedule->request.collective == COLLECTIVE_SENDRECV ? 1 : schedule->ranks;
    plan->channels =
        many ? channels_per_peer(schedule, all_channels) : MAX(all_channels / peers, 1);
    double part_bytes = size_of(schedule) / peers / plan->channels;
    if (!plan->protocol_forced) {
        /* Between nodes, a message is not split until its parts are far too large for LL. */
        double weighed_bytes = many ? size_of(schedule) / peers : part_bytes;
        plan->choice.protocol = weighed_bytes <= 16 * KIB ? NCCL_LL : NCCL_SIMPLE;
    }
    set_hop_costs(schedule, plan, part_bytes);
    /* A send's handshake was measured to follow its payload alone. */
    schedule->network_costs.delay_ps +=
        proxy_latency_ps(schedule, NCCL_SIMPLE, size_of(schedule) / peers);
    bool is_inline = schedule->facts.handshake == HANDSHAKE_INLINE;
    cap_channels(schedule, plan, all_channels, peers);
    bool is_gb200 = costs->generation == NCCL_BLACKWELL && costs->cpu == NCCL_CPU_ARM;
    set_fifo(schedule, (double)MIN(protocols[plan->choice.protocol].chunk_bytes,
                                   (is_gb200 ? 256 : 128) * KIB));
    struct exchange_setup setup = {
        .via_rail = plan->pxn && schedule->request.layout->has_nvlink,
        .network_channels = many ? plan->channels : 1,
        .post_ps = costs->p2p.post_ps + (is_inline ? costs->proxy.inline_copy_ps : 0),
    };
    /* With no uplink to choose, a peer's channels take the same links in step. */
    if (schedule->request.transfer_budget > 0 && setup.via_rail &&
        layout_is_within_leaves(schedule->request.layout)) {
        schedule->fifo_bytes *= setup.network_channels;
        schedule->network_costs.rate_cap_Bps *= setup.network_channels;
        setup.network_channels = 1;
    }
    if (!exchange_plan(schedule, setup, error)) {
        return false;
    }
    note_posts(schedule, peers, setup.post_ps);
    return true;
}
