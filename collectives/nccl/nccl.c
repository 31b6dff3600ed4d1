/* `nccl`: what NCCL would choose and do, unless the user forces part of the choice. */
#include "collectives/algorithms/exchange.h"
#include "collectives/nccl/kernels.h"
#include "collectives/nccl/protocol.h"
#include "collectives/nccl/proxy.h"

/* The choices follow "auto", which is 0. */
struct nccl_params {
    int method, protocol;
    int64_t channels;
    bool pxn;
};

static const char *const method_names[NCCL_METHOD_COUNT] = {
    "Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT"};
static const char *const protocol_names[NCCL_PROTOCOL_COUNT] = {"LL", "LL128", "Simple"};

static bool choose(const struct schedule *schedule, const struct nccl_params *asked,
                   struct nccl_plan *plan, struct error *error)
{
    const char *obstacle = NULL;
    double best_us = -1;
    for (int i = 0; i < NCCL_METHOD_COUNT * NCCL_PROTOCOL_COUNT; i++) {
        int method = i / NCCL_PROTOCOL_COUNT, protocol = i % NCCL_PROTOCOL_COUNT;
        struct nccl_choice choice = {(enum nccl_method)method, (enum nccl_protocol)protocol};
        bool forced = choice.method == NCCL_PAT ? asked->method : asked->protocol;
        if ((asked->method && asked->method != method + 1) ||
            (asked->protocol && asked->protocol != protocol + 1) ||
            (!forced && !nccl_is_default(schedule, choice))) {
            continue;
        }
        obstacle = nccl_obstacle(schedule, &plan->graphs, choice);
        double time_us = obstacle ? 0 : nccl_rank_us(schedule, &plan->graphs, choice);
        if (!obstacle && (best_us < 0 || time_us < best_us)) {
            best_us = time_us;
            plan->choice = choice;
        }
    }
    return best_us >= 0 ||
           FAIL_KEY(error, "nccl_algorithm", "NCCL cannot use %s for this %s: %s; leave it at auto",
                    nccl_method_words[asked->method], collective_name(schedule->request.collective),
                    obstacle);
}

/* What the node forces holds where the op forces nothing, and NCCL can comply. */
static bool choose_on_node(const struct schedule *schedule, const struct nccl_params *asked,
                           struct nccl_plan *plan, struct error *error)
{
    struct nccl_params both = *asked;
    both.method = asked->method ? asked->method : costs_of(schedule)->forced_method;
    both.protocol = asked->protocol ? asked->protocol : costs_of(schedule)->forced_protocol;
    struct nccl_params any_method = {.method = asked->method, .protocol = both.protocol};
    struct error ignored = {0};
    return choose(schedule, &both, plan, &ignored) ||
           choose(schedule, &any_method, plan, &ignored) || choose(schedule, asked, plan, error);
}

static bool plan_exchange(struct schedule *schedule, const struct nccl_params *asked,
                          struct nccl_plan *plan, struct error *error)
{
    const char *name = collective_name(schedule->request.collective);
    if (asked->method) {
        return FAIL_KEY(error, "nccl_algorithm",
                        "NCCL runs %s as plain sends and receives; leave it at auto", name);
    }
    if (asked->protocol == NCCL_LL128 + 1) {
        return FAIL_KEY(error, "protocol", "NCCL has no LL128 for %s; use ll or simple", name);
    }
    plan->protocol_forced = asked->protocol;
    plan->choice.protocol = (enum nccl_protocol)MAX(asked->protocol - 1, 0);
    return nccl_plan_exchange(schedule, plan, error);
}

static void note_costs(struct schedule *schedule, const struct nccl_plan *plan)
{
    struct label local = format_time(ps_to_s(schedule->local_costs.delay_ps));
    int64_t network_ps = spans_network(schedule) ? schedule->network_costs.delay_ps : 0;
    if (network_ps > 0) {
        plan_note(
            schedule,
            "the closed form leaves out NCCL's own latency: %s a hop between nodes, %s inside one",
            format_time(ps_to_s(network_ps)).text, local.text);
    } else if (schedule->local_costs.delay_ps > 0) {
        plan_note(schedule, "the closed form leaves out NCCL's own latency: %s a hop", local.text);
    }
    bool many = spans_network(schedule);
    double loss = (many ? schedule->network_costs : schedule->local_costs).end_loss;
    if ((many || is_exchange(schedule)) && loss > 0.05) {
        plan_note(schedule, "the closed form leaves out that %s reach %s of %s rate",
                  is_exchange(schedule) ? "sends and receives" : "its channels",
                  format_share(1 - loss).text, many ? "a NIC's" : "a GPU's link");
    }
    double trip_s = 2 * ps_to_s(schedule->request.layout->network.latency_ps);
    if (many && schedule->fifo_bytes > 0 && size_of(schedule) > schedule->fifo_bytes &&
        plan->channels * schedule->fifo_bytes < trip_s * nic_link(schedule).rate_Bps) {
        plan_note(schedule,
                  "the closed form leaves out that a connection sends only its FIFO of %s in a "
                  "round trip, of up to %s",
                  format_size(schedule->fifo_bytes).text, format_time(trip_s).text);
    }
    if (plan->choice.protocol == NCCL_LL) {
        plan_note(schedule, "the closed form leaves out LL's flags, which double the bytes sent");
    }
}

/* On 2 or 3 GPUs the switch saves no bytes. Told to use NVLS there, NCCL was measured at a ring's
 * rate (NVIDIA/nccl, issue 1455): up to 2.27 it leaves NVLS off for two, and a ring was its
 * fallback. */
static void fall_back_to_ring(struct schedule *schedule, struct nccl_plan *plan)
{
    if (plan->choice.method == NCCL_NVLS && schedule->ranks < 4 && !spans_network(schedule)) {
        plan->choice.method = NCCL_RING;
        plan_note(schedule, "on fewer than 4 GPUs a ring stands in for NVLS, as measured");
    }
}

static bool plan_tuned(struct schedule *schedule, const struct nccl_params *asked,
                       struct nccl_plan *plan, struct error *error)
{
    if (!choose_on_node(schedule, asked, plan, error)) {
        return false;
    }
    fall_back_to_ring(schedule, plan);
    return nccl_plan_collective(schedule, plan, error);
}

static bool plan_nccl(struct schedule *schedule, const void *params, struct error *error)
{
    const struct nccl_params *asked = params;
    struct nccl_plan plan = {
        .graphs = nccl_search(schedule),
        .channels_forced = asked->channels != COUNT_AUTO,
        .pxn = asked->pxn,
    };
    if (plan.channels_forced) {
        plan.graphs.channels = (uint32_t)asked->channels;
    }
    bool exchange = is_exchange(schedule);
    if (!(exchange ? plan_exchange : plan_tuned)(schedule, asked, &plan, error)) {
        return false;
    }
    schedule->facts.detail = plan_text(
        schedule, label_printf("%s, %s, %u channel%s%s; NCCL " NCCL_VERSION_MODELLED,
                               exchange ? "send/receive" : method_names[plan.choice.method],
                               protocol_names[plan.choice.protocol], plan.channels,
                               plan.channels == 1 ? "" : "s", exchange ? " a peer" : ""));
    note_costs(schedule, &plan);
    proxy_note(schedule);
    return true;
}

#define AT(field) offsetof(struct nccl_params, field)

static const struct key nccl_keys[] = {
    {"nccl_algorithm", KEY_CHOICE, AT(method), "auto", .words = nccl_method_words,
     .help = "forces NCCL's algorithm, as NCCL_ALGO does"},
    {"protocol", KEY_CHOICE, AT(protocol), "auto", .words = nccl_protocol_words,
     .help = "forces NCCL's protocol, as NCCL_PROTO does"},
    {"channels", KEY_COUNT, AT(channels), "auto", .positive = true, .max = NCCL_MAX_CHANNELS,
     .words = auto_word, .help = "forces the number of NCCL's channels"},
    {"pxn", KEY_BOOL, AT(pxn), "true",
     .help = "whether sends take NVLink to the NIC on the destination's rail"},
    {0},
};

const struct algorithm nccl_algorithm = {
    .kind = {"nccl", "what NCCL " NCCL_VERSION_MODELLED " would choose and do", nccl_keys,
             sizeof(struct nccl_params)},
    .collectives = FOR_ALL,
    .plan = plan_nccl,
};
