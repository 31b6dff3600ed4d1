#include "study/diagnose/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sim/lb/balancer.h"
#include "study/json.h"
#include "study/scenario/document.h"

/* A rate is shown with as few digits as keep it this close. */
#define ROUNDING_SHARE 0.015
/* Sixteen lanes of PCIe 5 carry 64 GB/s. They serve a NIC of 400 Gb/s, or with this much to spare
 * one of 200. */
#define PCIE5_BPS 64e9
#define LEAST_PCIE_HEADROOM 1.28
#define MOST_PCIE_HEADROOM 2.56
/* Nodes at which a slow part is tried. */
#define PLACES 4
/* The ways to lay leaves: see lay_leaves(). */
#define LEAF_FORMS 3
#define UNALIGNED_FORMS 2
#define NICS_PER_LEAF 32
/* For the scenario's own leaves, and for each other way to lay them. */
#define OWN_SEEDS 32
#define OTHER_SEEDS 8
#define HASH_FORMS (OWN_SEEDS + (LEAF_FORMS - 1 + UNALIGNED_FORMS) * OTHER_SEEDS)

static const char *kept(struct guess *guess, const char *text)
{
    guess->failed |= !text;
    return text ? text : "";
}

#define PRINTED(guess, ...) kept(guess, arena_printf((guess)->arena, __VA_ARGS__))

static void set(struct guess *guess, const char *key, const char *value)
{
    guess->settings[guess->setting_count++] = (struct setting){key, value};
}

/* After those that the scenario has, which stay. */
static void add_fault(const struct site *site, struct guess *guess, const char *fault)
{
    set(guess, PRINTED(guess, "faults.%zu", site->scenario->faults.count), fault);
}

static double rounded(double value)
{
    for (double unit = pow(10, floor(log10(value)));; unit /= 10) {
        double near = unit * round(value / unit);
        if (fabs(near / value - 1) <= ROUNDING_SHARE) {
            return near;
        }
    }
}

static double in_Gbps(double rate_Bps)
{
    return rounded(rate_Bps * 8e-9);
}

struct nic_rate {
    double link_Bps, total_Bps; /* these differ where a NIC has a link to each plane */
};

static struct nic_rate nic_rate_of(const struct site *site, uint32_t rank)
{
    const struct fabric *fabric = site->fabric;
    uint32_t nic = fabric_nic_of(fabric, fabric->rank_vertex[rank]);
    struct nic_rate rate = {0};
    for (uint32_t i = 0; nic != NO_INDEX && fabric->first_out[nic] + i < fabric->first_out[nic + 1];
         i++) {
        const struct link_class *link =
            port_class(fabric, fabric->out_ports[fabric->first_out[nic] + i]);
        if (link->medium == MEDIUM_NETWORK) {
            rate.link_Bps = fmax(rate.link_Bps, link->rate_Bps);
            rate.total_Bps += link->rate_Bps;
        }
    }
    return rate.total_Bps > 0
               ? rate
               : (struct nic_rate){site->scenario->wire.rate_Bps, site->scenario->wire.rate_Bps};
}

/* A ring is as slow wherever its slow NIC is, but a tree's root, inner nodes and leaves carry
 * different loads. */
static uint32_t rank_at(const struct site *site, uint32_t place)
{
    uint32_t node = place + 1 == PLACES ? site->node_count - 1 : place;
    return place < site->node_count ? site->nodes[node].first_rank : NO_INDEX;
}

static void slow_link(const struct site *site, uint32_t form, double severity, struct guess *guess)
{
    uint32_t rank = rank_at(site, form);
    if (rank != NO_INDEX) {
        double Gbps = in_Gbps(nic_rate_of(site, rank).link_Bps / severity);
        add_fault(site, guess,
                  PRINTED(guess, "{kind: degraded-link, rank: %u, rate: %gGbps}", rank, Gbps));
        guess->text = PRINTED(guess, "the link of some NIC runs at %g Gb/s", Gbps);
    }
}

static void slow_nic(const struct site *site, uint32_t form, double severity, struct guess *guess)
{
    uint32_t rank = rank_at(site, form);
    if (rank != NO_INDEX) {
        double Gbps = in_Gbps(nic_rate_of(site, rank).total_Bps / severity);
        add_fault(site, guess,
                  PRINTED(guess, "{kind: slow-nic, rank: %u, rate: %gGbps}", rank, Gbps));
        guess->text = PRINTED(guess, "some NIC passes only %g Gb/s on to its GPU", Gbps);
    }
}

static void degrade(const struct site *site, uint32_t port, const char *rate, struct guess *guess)
{
    /* A name from a file may hold anything, and YAML reads JSON's strings. */
    json_t *name = json_text(port_name(site->fabric, port).text);
    char *quoted = json_dumps(name, JSON_ENCODE_ANY);
    add_fault(
        site, guess,
        PRINTED(guess, "{kind: degraded-link, link: %s, rate: %s}", kept(guess, quoted), rate));
    free(quoted);
    json_decref(name);
}

static void slow_uplink(const struct site *site, uint32_t form, double severity,
                        struct guess *guess)
{
    (void)form;
    if (site->trunk_port != NO_INDEX) {
        double Gbps = in_Gbps(port_class(site->fabric, site->trunk_port)->rate_Bps / severity);
        degrade(site, site->trunk_port, PRINTED(guess, "%gGbps", Gbps), guess);
        guess->text = PRINTED(guess, "some link between switches runs at %g Gb/s", Gbps);
    }
}

static void slow_nvlink(const struct site *site, uint32_t form, double severity,
                        struct guess *guess)
{
    (void)form;
    const struct fabric *fabric = site->fabric;
    uint32_t gpu = fabric->rank_vertex[rank_at(site, 0)];
    for (uint32_t i = fabric->first_out[gpu]; i < fabric->first_out[gpu + 1]; i++) {
        const struct link_class *link = port_class(fabric, fabric->out_ports[i]);
        if (link->medium == MEDIUM_NVLINK) {
            double GBps = rounded(link->rate_Bps * 1e-9 / severity);
            degrade(site, fabric->out_ports[i], PRINTED(guess, "%gGB/s", GBps), guess);
            guess->text = PRINTED(guess, "the NVLinks of some GPU carry only %g GB/s", GBps);
            return;
        }
    }
}

/* Half of them, a quarter, an eighth, and then all but one or two. */
static void few_nics(const struct site *site, uint32_t form, double severity, struct guess *guess)
{
    (void)severity;
    long long all = site->scenario->node.nics, used = form < 3 ? all >> (form + 1) : all + 2 - form;
    if (site->fabric->taken.nics && used > 0 && (form < 3 || used > all / 2)) {
        set(guess, "node.nics", PRINTED(guess, "%lld", used));
        guess->text = PRINTED(guess, "each node uses only %lld of its %lld NICs", used, all);
    }
}

/* What it costs depends on how many GPUs share a link to a CPU, and on that link's rate. Where the
 * scenario does not say, the forms are one such link a node, one a socket, and one for two GPUs. */
static void no_gpu_direct(const struct site *site, uint32_t form, double severity,
                          struct guess *guess)
{
    const struct node_spec *node = &site->scenario->node;
    bool has_tree = node->pcie_switches >= 0 || node->sockets > 0;
    long long switches = form == 2 ? node->gpus / 2 : form + 1;
    if (!node->gpu_direct || (form && (has_tree || switches <= form || switches > node->gpus))) {
        return;
    }
    set(guess, "node.gpu_direct", "false");
    guess->text = "GPUDirect RDMA is off, so NICs reach GPUs through a CPU";
    if (node->pcie.rate_Bps <= 0) {
        double nic_Bps = nic_rate_of(site, 0).total_Bps;
        double most_Bps =
            fmin(fmax(PCIE5_BPS, LEAST_PCIE_HEADROOM * nic_Bps), MOST_PCIE_HEADROOM * nic_Bps);
        double GBps = rounded(most_Bps * 1e-9 / severity);
        set(guess, "node.pcie.rate", PRINTED(guess, "%gGB/s", GBps));
        guess->text =
            PRINTED(guess, "GPUDirect RDMA is off, so data crosses PCIe of %g GB/s to a CPU", GBps);
    }
    if (form) {
        set(guess, "node.pcie.switches", PRINTED(guess, "%lld", switches));
        set(guess, "node.sockets", "2");
    }
}

static void narrow_pcie(const struct site *site, uint32_t form, double severity,
                        struct guess *guess)
{
    (void)form;
    double rate_Bps = site->scenario->node.pcie.rate_Bps;
    rate_Bps = rate_Bps > 0 ? rate_Bps : nic_rate_of(site, 0).total_Bps;
    double GBps = rounded(rate_Bps * 1e-9 / severity);
    set(guess, "node.pcie.rate", PRINTED(guess, "%gGB/s", GBps));
    guess->text = PRINTED(guess, "the PCIe links of every node carry only %g GB/s", GBps);
}

/* A scenario that does not say how many nodes share a leaf may have too few leaves. So the forms
 * after the first put half as many nodes on each, or one. Those from LEAF_FORMS on also doubt that
 * it has rails, on which a ring has one flow to a leaf and nothing to collide with. Returns the
 * words for that, or NULL if the form does not apply. */
static const char *lay_leaves(const struct site *site, uint32_t form, struct guess *guess)
{
    const struct scenario *scenario = site->scenario;
    if (!form) {
        return site->trunk_port != NO_INDEX ? "" : NULL;
    }
    bool unaligned = form >= LEAF_FORMS, is_half = form % 2;
    uint32_t nodes = is_half ? site->node_count / 2 : 1;
    if ((unaligned ? strcmp(site->fabric->topology, "rail") != 0 : site->trunk_port != NO_INDEX) ||
        site->node_count < (is_half ? 2 : 4) ||
        document_get(scenario->document, "fabric.nodes_per_leaf")) {
        return NULL;
    }
    if (unaligned) {
        nodes = MIN(nodes, (uint32_t)MAX(NICS_PER_LEAF / scenario->node.nics, 1));
        set(guess, "fabric.topology", "leaf-spine");
    }
    set(guess, "fabric.nodes_per_leaf", PRINTED(guess, "%u", nodes));
    return PRINTED(guess, ", with %u node%s to a leaf%s", nodes, nodes == 1 ? "" : "s",
                   unaligned ? " and no rails" : "");
}

static void oversubscribed(const struct site *site, uint32_t form, double severity,
                           struct guess *guess)
{
    const char *leaves = lay_leaves(site, form, guess);
    if (leaves) {
        double ratio = severity < 3 ? round(2 * severity) / 2 : round(severity);
        set(guess, "fabric.oversubscription", PRINTED(guess, "%g", ratio));
        guess->text = PRINTED(guess, "the leaves are oversubscribed %g:1%s", ratio, leaves);
    }
}

/* Which flows collide is luck, so each way of laying the leaves is tried with several seeds. The
 * last few on the scenario's own have two or four queue pairs, which collide more mildly. */
static void collisions(const struct site *site, uint32_t form, double severity, struct guess *guess)
{
    (void)severity;
    const struct scenario *scenario = site->scenario;
    uint32_t layout = form < OWN_SEEDS ? 0 : 1 + (form - OWN_SEEDS) / OTHER_SEEDS;
    uint32_t draw = layout ? form % OTHER_SEEDS : form;
    const char *leaves = lay_leaves(site, layout, guess);
    if (!leaves) {
        return;
    }
    set(guess, "network.routing", "ecmp");
    int queue_pairs = layout || form < OWN_SEEDS - OTHER_SEEDS ? 1 : 2 << form % 2;
    if (MAX(scenario->network.queue_pairs, 1) != queue_pairs) {
        set(guess, "network.queue_pairs", PRINTED(guess, "%d", queue_pairs));
    }
    if (draw) {
        set(guess, "run.seed", PRINTED(guess, "%lld", (long long)(scenario->run.seed ^ draw)));
    }
    guess->text = PRINTED(guess, "flows are hashed onto the same uplinks%s%s",
                          network_balancer(&scenario->network)->spreads
                              ? ", as if packets were not spread over paths"
                              : "",
                          leaves);
}

static const struct {
    struct setting setting;
    const char *text;
} forced[] = {
    {{"node.nccl.algorithm", "tree"}, "NCCL is held to trees, as by NCCL_ALGO=Tree"},
    {{"node.nccl.algorithm", "ring"}, "NCCL is held to rings, as by NCCL_ALGO=Ring"},
    {{"node.nccl.algorithm", "nvls-tree"}, "NCCL is held to NVLSTree, as by NCCL_ALGO=NVLSTree"},
    {{"node.nvlink.nvls", "false"}, "NCCL does not reduce in the NVSwitch, as NVLS is off"},
    {{"network.sharp", "false"}, "NCCL does not reduce in the switches, as SHARP is off"},
    {{"node.nccl.protocol", "ll"}, "NCCL is held to one protocol, as by NCCL_PROTO=LL"},
    {{"node.nccl.protocol", "ll128"}, "NCCL is held to one protocol, as by NCCL_PROTO=LL128"},
    {{"node.nccl.protocol", "simple"}, "NCCL is held to one protocol, as by NCCL_PROTO=Simple"},
};

static void wrong_algorithm(const struct site *site, uint32_t form, double severity,
                            struct guess *guess)
{
    (void)site;
    (void)severity;
    set(guess, forced[form].setting.key, forced[form].setting.value);
    guess->text = forced[form].text;
}

/* Alone, nccl-tests takes one GPU, and shows nothing of the network or of NCCL's choices. */
json_t *cause_check(const struct site *site, const struct usual_cause *cause)
{
    uint32_t ranks = 0;
    for (uint32_t i = 0; i < site->node_count; i++) {
        ranks += site->nodes[i].rank_count;
    }
    return cause->check[0] == '-' ? json_sprintf("mpirun -np %u -N %u %s", ranks,
                                                 site->nodes[0].rank_count, cause->check)
                                  : json_string(cause->check);
}

const struct usual_cause usual_causes[CAUSE_COUNT] = {
    {"slow-link", "a slow link", slow_link, PLACES, 1000, .in_network = true, .check = "ibstat",
     "on one node, a port whose rate is below the others'"},
    {"slow-nic", "a slow NIC", slow_nic, PLACES, 1000, .in_network = true,
     .check = "ib_write_bw -d NIC --use_cuda=GPU --report_gbits [SERVER]",
     "one NIC that receives slowly, though its port is at full rate"},
    {"slow-uplink", "a slow uplink", slow_uplink, 1, 64, .in_network = true, .check = "iblinkinfo",
     "a link between switches that is narrower or slower than the rest"},
    {"slow-nvlink", "a slow NVLink", slow_nvlink, 1, 64, .check = "nvidia-smi nvlink --status",
     "on one GPU, links that are inactive"},
    {"few-nics", "unused NICs", few_nics, 5, .in_network = true,
     .check = "-x NCCL_DEBUG=INFO all_reduce_perf -b 8 -e 8 | grep 'NET/.*Using'",
     "fewer devices than the node has"},
    {"no-gpu-direct", "no GPUDirect", no_gpu_direct, 3, 4, .in_network = true,
     .check = "-x NCCL_DEBUG=INFO all_reduce_perf -b 8 -e 8 | grep 'via NET'",
     "no GDRDMA at the lines' ends"},
    {"narrow-pcie", "narrow PCIe", narrow_pcie, 1, 1000,
     .check = "sudo lspci -vv | grep -E 'LnkCap:|LnkSta:'",
     "GPUs or NICs whose LnkSta is below their LnkCap"},
    {"oversubscription", "oversubscription", oversubscribed, LEAF_FORMS, 64, .in_network = true,
     .check = "iblinkinfo", "leaves with fewer links up than down"},
    {"hash-collisions", "hash collisions", collisions, HASH_FORMS, .in_network = true,
     .check = "-x NCCL_IB_QPS_PER_CONNECTION=16 all_reduce_perf -b 1G -e 1G",
     "more bandwidth than in the log"},
    {"wrong-algorithm", "the wrong algorithm", wrong_algorithm, COUNT_OF(forced),
     .can_be_mild = true,
     .check = "-x NCCL_DEBUG=INFO -x NCCL_DEBUG_SUBSYS=ENV,TUNING all_reduce_perf -b 8 -e 1G -f 8",
     "a variable that forces the choice, or another choice than under \"ran as\""},
};
