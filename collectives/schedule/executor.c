/* Runs any algorithm's streams, keeping only their cursors and counters. */
#include "collectives/schedule/algorithm.h"

#include <stdlib.h>

struct cursor {
    uint32_t index;
    uint32_t inboxes_met : 31; /* of the step's wait, so that a wide one is scanned once */
    uint32_t held : 1;         /* until its last send has left, or for good once it has ended */
};

struct executor {
    const struct schedule *schedule;
    struct executor_sink sink;
    int64_t *proxies_free_ps; /* of each domain */
    struct cursor *cursors;
    uint32_t *arrivals;
    uint32_t *streams_left; /* of each rank; 0 until it enters */
    uint32_t ranks_done;
};

struct executor *executor_create(const struct schedule *schedule, struct executor_sink sink)
{
    const struct endpoint *totals = &schedule->endpoints[schedule->endpoint_count];
    struct executor *executor =
        calloc(1, sizeof *executor + schedule->domains.count * sizeof(int64_t) +
                      totals->first_stream * sizeof(struct cursor) +
                      (totals->first_inbox + schedule->ranks) * sizeof(uint32_t));
    if (executor) {
        executor->schedule = schedule;
        executor->sink = sink;
        executor->proxies_free_ps = (int64_t *)(executor + 1);
        executor->cursors = (struct cursor *)(executor->proxies_free_ps + schedule->domains.count);
        executor->arrivals = (uint32_t *)(executor->cursors + totals->first_stream);
        executor->streams_left = executor->arrivals + totals->first_inbox;
    }
    return executor;
}

void executor_destroy(struct executor *executor)
{
    free(executor);
}

static bool wait_is_over(const uint32_t *arrivals, struct wait wait, struct cursor *cursor)
{
    while (cursor->inboxes_met < wait.width) {
        if (arrivals[wait.inbox + cursor->inboxes_met] < wait.count) {
            return false;
        }
        cursor->inboxes_met++;
    }
    return true;
}

/* A transfer waits its turn, and leaves no sooner than the last of its messages could. */
static void post_in_turn(struct executor *executor, struct transfer *transfer)
{
    const struct schedule *schedule = executor->schedule;
    const struct posting *posting = &schedule->posting;
    if (posting->post_s == 0 || transfer->from >= schedule->ranks || !executor->sink.now_ps) {
        return;
    }
    int64_t *free_ps = &executor->proxies_free_ps[schedule->domains.index_of[transfer->from]];
    int64_t now_ps = executor->sink.now_ps(executor->sink.context);
    int64_t start_ps = MAX(*free_ps, now_ps);
    double held_s = posting->post_s * (double)MAX(transfer->bytes, 1) / posting->message_bytes;
    *free_ps = MIN(start_ps + s_to_ps(held_s), TIME_MAX_PS);
    transfer->delay_ps =
        MAX(start_ps + transfer->delay_ps, *free_ps - s_to_ps(posting->post_s)) - now_ps;
}

static double rate_cap_Bps(const struct schedule *schedule, const struct hop_costs *costs,
                           bool streams)
{
    double feed_Bps = streams ? schedule->feed_cap_Bps * (1 + costs->padding_share) : 0;
    return lower_cap_Bps(costs->rate_cap_Bps, feed_Bps);
}

static void emit(struct executor *executor, struct schedule_step *step)
{
    struct transfer *transfer = &step->transfer;
    const struct schedule *schedule = executor->schedule;
    const struct hop_costs *costs = leaves_domain(schedule, transfer->from, transfer->to)
                                        ? &schedule->network_costs
                                        : &schedule->local_costs;
    bool runs_software = transfer->from < schedule->ranks && !step->streams;
    transfer->delay_ps += runs_software ? MAX(costs->delay_ps - schedule->head_start_ps, 0) : 0;
    transfer->rate_cap_Bps =
        (float)(rate_cap_Bps(schedule, costs, step->streams) * MAX(step->bundled, 1));
    if (costs == &schedule->network_costs) {
        transfer->fifo_bytes = (float)(schedule->fifo_bytes * MAX(step->bundled, 1));
        post_in_turn(executor, transfer);
    }
    transfer->end_loss = (float)costs->end_loss;
    transfer->padding_bytes = (int64_t)((double)transfer->bytes * costs->padding_share);
    executor->sink.emit(executor->sink.context, transfer);
}

static void count_arrival(struct executor *executor, uint32_t endpoint, uint32_t tag);

static void take_step(struct executor *executor, struct step_id at, struct schedule_step *step,
                      struct cursor *cursor)
{
    const struct endpoint *receiver = &executor->schedule->endpoints[step->to.endpoint];
    uint32_t tag = step->to.stream * receiver->shape.inboxes + step->to.inbox;
    if (step->to.endpoint == at.endpoint) {
        count_arrival(executor, at.endpoint, tag);
        return;
    }
    step->transfer.from = at.endpoint;
    step->transfer.to = step->to.endpoint;
    step->transfer.tag = tag;
    step->transfer.sender_tag = at.stream;
    cursor->held = step->transfer.wants_sent;
    emit(executor, step);
}

/* With steps skipped, a late or slow rank holds up only the next few, so all wait for the last. */
static void end_stream(struct executor *executor, uint32_t endpoint)
{
    const struct schedule *schedule = executor->schedule;
    if (endpoint >= schedule->ranks || --executor->streams_left[endpoint] > 0) {
        return;
    }
    if (schedule->facts.skip_error_share == 0) {
        executor->sink.leave(executor->sink.context, endpoint);
    } else if (++executor->ranks_done == schedule->ranks) {
        for (uint32_t rank = 0; rank < schedule->ranks; rank++) {
            executor->sink.leave(executor->sink.context, rank);
        }
    }
}

static void advance(struct executor *executor, uint32_t endpoint, uint32_t stream)
{
    const struct schedule *schedule = executor->schedule;
    const struct endpoint *own = &schedule->endpoints[endpoint];
    struct cursor *cursor = &executor->cursors[own->first_stream + stream];
    const uint32_t *arrivals =
        executor->arrivals + own->first_inbox + (size_t)stream * own->shape.inboxes;
    while (!cursor->held) {
        struct step_id at = {endpoint, stream, cursor->index};
        struct schedule_step step = {0};
        if (!schedule->pattern->step(schedule, at, &step)) {
            cursor->held = true;
            end_stream(executor, endpoint);
            return;
        }
        if (!wait_is_over(arrivals, step.wait, cursor)) {
            return;
        }
        *cursor = (struct cursor){.index = at.index + 1};
        if (step.sends) {
            take_step(executor, at, &step, cursor);
        }
    }
}

static void count_arrival(struct executor *executor, uint32_t endpoint, uint32_t tag)
{
    const struct schedule *schedule = executor->schedule;
    const struct endpoint *own = &schedule->endpoints[endpoint];
    executor->arrivals[own->first_inbox + tag]++;
    if (endpoint >= schedule->ranks || executor->streams_left[endpoint] > 0) {
        advance(executor, endpoint, tag / own->shape.inboxes);
    }
}

void schedule_list(const struct schedule *schedule, struct executor_sink sink)
{
    struct executor executor = {schedule, .sink = sink};
    for (struct step_id at = {0}; at.endpoint < schedule->endpoint_count; at.endpoint++) {
        uint32_t streams = schedule->endpoints[at.endpoint].shape.streams;
        for (at.stream = 0; at.stream < streams; at.stream++) {
            struct schedule_step step = {0};
            for (at.index = 0; schedule->pattern->step(schedule, at, &step); at.index++) {
                if (step.sends && step.to.endpoint != at.endpoint) {
                    step.transfer.from = at.endpoint;
                    step.transfer.to = step.to.endpoint;
                    emit(&executor, &step);
                }
                step = (struct schedule_step){0};
            }
        }
    }
}

void executor_enter(struct executor *executor, uint32_t rank)
{
    uint32_t streams = executor->schedule->endpoints[rank].shape.streams;
    executor->streams_left[rank] = streams + 1; /* entering counts as one */
    for (uint32_t stream = 0; stream < streams; stream++) {
        advance(executor, rank, stream);
    }
    end_stream(executor, rank);
}

void executor_sent(struct executor *executor, const struct transfer *transfer)
{
    const struct endpoint *sender = &executor->schedule->endpoints[transfer->from];
    executor->cursors[sender->first_stream + transfer->sender_tag].held = false;
    advance(executor, transfer->from, transfer->sender_tag);
}

void executor_arrived(struct executor *executor, const struct transfer *transfer)
{
    count_arrival(executor, transfer->to, transfer->tag);
}
