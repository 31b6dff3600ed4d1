/* Sets an op's time beside its closed form and bounds, and says what binds it. */
#include "study/run/study.h"

#include <math.h>

/* The figures of one op, over all its repeats. */
struct standing {
    const struct study *study;
    const struct job *job;
    struct account_summary account;
    double time_s, closed_s, latency_s;
    double reduction_s, codec_s;
};

void study_add_closed_form(const struct plan *plan, struct json_sink *op)
{
    if (!plan->comparison.present) {
        return;
    }
    struct findings out = sink_findings(op);
    struct closed_form form = comparison_closed_form(&plan->comparison);
    double repeat = (double)plan->item->repeat;
    found_count(&out, "size_bytes", plan->comparison.size_bytes);
    found_number(&out, "closed_form_s", form.time_s * repeat);
    found_text(&out, "closed_form.formula", form.formula);
    found_text(&out, "closed_form.inputs", form.inputs);
    found_number(&out, "closed_form.latency_s", form.latency_s * repeat);
}

static double busy_share(const struct standing *at)
{
    return at->time_s > 0 ? fmin(1, at->account.link_bound_s / at->time_s) : 0;
}

static void describe_link(const struct standing *at, struct text *text)
{
    double percent = 100 * busy_share(at);
    text_printf(text, "%s, %s%.0f%% busy",
                port_phrase(at->study->fabric, at->account.busiest_port).text,
                percent < 0.5 ? "under " : "", fmax(percent, 1));
    uint32_t flows = at->account.busiest_flows;
    text_printf(text, ", %s flow%s", format_count(flows).text, flows == 1 ? "" : "s");
}

static void add_bounds(const struct standing *at, struct json_sink *op)
{
    static const char *const cut_names[] = {
        [CUT_GPU] = "gpu",
        [CUT_NIC] = "nic",
        [CUT_LEAF] = "leaf",
        [CUT_POD] = "pod",
        [CUT_BISECTION] = "bisection",
    };
    struct findings out = sink_findings(op);
    const struct account_summary *account = &at->account;
    found_number(&out, "nvlink_bytes", account->nvlink_bytes);
    found_number(&out, "nic_bytes", account->nic_bytes);
    found_number(&out, "cut_bound_s", account->cut.time_s);
    if (account->cut.kind != CUT_NONE) {
        found_text(&out, "cut.kind", cut_names[account->cut.kind]);
        found_text(&out, "cut.name", account->cut.name.text);
        found_number(&out, "cut.wire_bytes", account->cut.wire_bytes);
        found_number(&out, "cut.rate_Bps", account->cut.rate_Bps);
    }
    found_number(&out, "link_bound_s", account->link_bound_s);
    if (account->busiest_port != NO_INDEX) {
        found_text(&out, "busiest_link.name",
                   port_name(at->study->fabric, account->busiest_port).text);
        found_number(&out, "busiest_link.busy_share", busy_share(at));
        found_count(&out, "busiest_link.flows", account->busiest_flows);
        struct text text = {0};
        describe_link(at, &text);
        sink_take_text(op, "busiest_link.text", &text);
    }
}

/* The most wire bytes that any link spends on a byte of payload. */
static double header_factor(const struct study *study)
{
    const struct network_spec *network = &study->scenario->network;
    double mtu = (double)network->mtu_bytes;
    double factor = 1;
    for (uint32_t i = 0; i < study->fabric->class_count; i++) {
        const struct link_class *link = &study->fabric->classes[i];
        if (link->medium != MEDIUM_DIRECT) {
            factor = fmax(factor, link_wire_bytes(link, mtu, (double)network->header_bytes) / mtu);
        }
    }
    return factor;
}

static bool has_company(const struct job *job)
{
    /* With too many items to look at each, some other is taken to be at work. */
    const struct runner *runner = job->runner;
    bool found = runner->workload->count > 1000;
    for (uint32_t i = 0; !found && i < runner->workload->count; i++) {
        const struct job *other = &runner->jobs[i];
        found = other != job && other->transfers && other->start_ps < job->end_ps &&
                job->start_ps < other->end_ps;
    }
    return found;
}

/* Names the faults that were in force while the op ran; false if none was. */
static bool name_faults(const struct standing *at, struct text *text)
{
    enum {
        NAMED_MAX = 3
    };
    const struct scenario *scenario = at->study->scenario;
    const struct fault_spec *faults = scenario->faults.items;
    size_t count = 0;
    for (size_t i = 0; i < scenario->faults.count && count <= NAMED_MAX; i++) {
        if (faults[i].at_ps < at->job->end_ps &&
            (faults[i].until_ps == KEY_UNSET || faults[i].until_ps > at->job->start_ps)) {
            text_add(text, count ? ", " : "it runs during a fault (");
            text_add(text, count++ < NAMED_MAX ? faults[i].kind.kind->name : "...");
        }
    }
    text_add(text, count ? ")" : "");
    return count > 0;
}

/* What holds it up where no fault does; NULL if nothing is seen to. */
static const char *healthy_hindrance(const struct standing *at)
{
    const struct account_summary *account = &at->account;
    struct network_totals totals = engine_totals(at->job->runner->engine);
    if (fabric_has_shared_channel(at->study->fabric) &&
        (at->job->transfers > 1 || has_company(at->job))) {
        return "senders collide and back off on the shared channel";
    }
    if (account->link_bound_s > 1.2 * account->cut.time_s && busy_share(at) > 0.5) {
        return account->busiest_flows > 1 ? "on the routes taken, its flows collide on one link"
                                          : "one flow keeps to one path, which has a slower link";
    }
    if (has_company(at->job)) {
        return "other traffic holds it up";
    }
    if (totals.drops) {
        return "packets are lost and sent again";
    }
    if (totals.pauses) {
        return "pauses hold up its flows";
    }
    if (totals.ecn_marks) {
        return "congestion control slows its flows";
    }
    if (account->busiest_flows > 1 && study_queues_built_up(at->study, &totals)) {
        return "its flows wait for each other in switch queues";
    }
    return NULL;
}

/* Adds what, besides the op's own schedule, could have held it up; false if nothing could. */
static bool describe_hindrance(const struct standing *at, struct text *text)
{
    if (name_faults(at, text)) {
        text_add(text, has_company(at->job) ? ", beside other traffic" : "");
        return true;
    }
    const char *why = healthy_hindrance(at);
    text_add(text, why ? why : "");
    return why != NULL;
}

static double launch_s(const struct job *job)
{
    const struct planned_collective *collective = job->plan->comparison.collective;
    return collective
               ? ps_to_s(schedule_facts(collective->schedule)->launch_ps) * (double)job->round
               : 0;
}

/* Returns the binding, and begins its sentence. */
static const char *find_binding(const struct standing *at, struct text *text)
{
    const struct cut_bound *cut = &at->account.cut;
    double local_s = at->reduction_s + at->codec_s;
    if (local_s > fmax(at->closed_s, at->account.link_bound_s)) {
        text_printf(text, "the busiest GPU spends %s %s", format_time(local_s).text,
                    at->codec_s > at->reduction_s ? "encoding, reducing and decoding" : "reducing");
        return "reduction";
    }
    double fixed_s = launch_s(at->job);
    double expected_s =
        fmax(1.25 * fmax(at->closed_s, cut->time_s), 1.1 * header_factor(at->study) * at->closed_s);
    bool is_late = at->time_s - local_s - fixed_s > expected_s;
    if (is_late && describe_hindrance(at, text)) {
        return "congestion";
    }
    if (cut->kind >= CUT_LEAF && cut->time_s > 1.1 * at->closed_s) {
        text_printf(text, "%s must cross %s at %s", format_size(cut->wire_bytes).text,
                    cut->name.text, format_byte_rate(cut->rate_Bps).text);
        return "topology";
    }
    if (at->latency_s + fixed_s > 0.5 * (at->closed_s + fixed_s) || at->closed_s == 0) {
        text_printf(text, "%s goes to latency%s", format_time(at->latency_s + fixed_s).text,
                    fixed_s > 0 ? " and launch" : "");
        return "latency";
    }
    if (is_late && busy_share(at) < 0.5) {
        text_add(text, "its links idle through launch, waits between steps and pipeline fill");
        return "latency";
    }
    text_add(text, "the rate of its links sets the time");
    return "bandwidth";
}

static void add_binding(const struct standing *at, struct json_sink *op)
{
    struct text text = {0};
    sink_put(op, "binding", json_string(find_binding(at, &text)));
    if (at->account.busiest_port != NO_INDEX) {
        text_add(&text, "; busiest link: ");
        describe_link(at, &text);
    }
    sink_take_text(op, "binding_text", &text);
}

static void add_estimate(const struct standing *at, struct json_sink *op)
{
    struct findings out = sink_findings(op);
    double repeat = (double)at->job->round;
    double estimate_s = ps_to_s(at->job->plan->comparison.targets.estimate_ps);
    double time_s = at->time_s / repeat;
    double cut_s = at->account.cut.time_s / repeat;
    double error_share = estimate_s / time_s - 1;
    const char *verdict = estimate_s < cut_s         ? "impossible"
                          : fabs(error_share) <= 0.1 ? "close"
                          : error_share < 0          ? "optimistic"
                                                     : "pessimistic";
    found_number(&out, "estimate.time_s", estimate_s);
    found_number(&out, "estimate.error_share", error_share);
    found_text(&out, "estimate.verdict", verdict);
    struct text text = {0};
    text_printf(&text, "the estimate of %s is %s: ", format_time(estimate_s).text, verdict);
    if (estimate_s < cut_s) {
        text_printf(&text, "its bytes need %s to cross %s, and ", format_time(cut_s).text,
                    at->account.cut.name.text);
    }
    text_printf(&text, "the simulation gives %s", format_time(time_s).text);
    sink_take_text(op, "estimate.text", &text);
}

static void add_deadline(const struct job *job, const struct findings *out)
{
    const struct comparison *comparison = &job->plan->comparison;
    double exposed_ps = (double)job->longest_round_ps * (1 - comparison->overlap);
    found_time(out, "deadline_s", comparison->targets.deadline_ps);
    found_flag(out, "deadline_met",
               job->progress == JOB_ENDED && exposed_ps <= (double)comparison->targets.deadline_ps);
}

void study_add_comparison(const struct study *study, const struct job *job, struct json_sink *op)
{
    const struct comparison *comparison = &job->plan->comparison;
    if (!job->transfers && !comparison->present) {
        return;
    }
    struct findings out = sink_findings(op);
    struct closed_form form = comparison_closed_form(comparison);
    double repeat = (double)job->plan->item->repeat;
    struct standing at = {
        .study = study,
        .job = job,
        .time_s = ps_to_s(job->end_ps - job->start_ps),
        .closed_s = form.time_s * repeat,
        .latency_s = form.latency_s * repeat,
        .reduction_s = ps_to_s(job->reduction_ps),
        .codec_s = ps_to_s(comparison->codec_ps) * repeat,
    };
    if (!engine_account_summary(job->runner->engine, job->account, &at.account)) {
        *op->failed = true;
        return;
    }
    add_bounds(&at, op);
    if (comparison->targets.deadline_ps > 0) {
        add_deadline(job, &out);
    }
    if (!comparison->present || job->progress != JOB_ENDED) {
        return;
    }
    double per_second = at.time_s > 0 ? repeat / at.time_s : 0;
    found_number(&out, "gap_s", at.time_s - at.closed_s);
    found_number(&out, "gap_share", at.closed_s > 0 ? at.time_s / at.closed_s - 1 : 0);
    found_number(&out, "algbw_Bps", (double)comparison->size_bytes * per_second);
    found_number(&out, "busbw_Bps", comparison->bus_bytes * per_second);
    add_binding(&at, op);
    if (comparison->targets.estimate_ps > 0) {
        add_estimate(&at, op);
    }
}
