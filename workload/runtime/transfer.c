/* A collective's transfer on its way: software delay, the network, local reduction. */
#include "workload/runtime/collective_run.h"

#include "base/random.h"

struct inflight_transfer {
    struct transfer transfer;
    int64_t start_ps;
    uint32_t collective_run;
    uint32_t record;
    uint32_t next;       /* behind it: on its connection before it starts, or at its reducer */
    bool ripe, in_front; /* its delay is over; nothing before it on its connection has to start */
};

static struct inflight_transfer *inflight_at(const struct runner *runner, uint32_t index)
{
    return (struct inflight_transfer *)runner->collective_runs->inflight_transfers.items + index;
}

/* A connection keeps the path of its first send, so a relayed one needs another. */
static uint32_t channel_of(const struct communicator *comm, const struct transfer *transfer)
{
    return comm->first_channel + (uint32_t)hash_mix(transfer->via_rail) + transfer->channel;
}

/* It keeps its limits too. They must not change its luck with the hashes, or the effect of a cost
 * could not be told from that. */
static uint32_t settings_of(const struct transfer *transfer)
{
    uint32_t cap_bits, loss_bits;
    memcpy(&cap_bits, &transfer->rate_cap_Bps, sizeof cap_bits);
    memcpy(&loss_bits, &transfer->end_loss, sizeof loss_bits);
    return (uint32_t)hash_add(hash_mix(map_pair(cap_bits, loss_bits)),
                              (uint64_t)transfer->fifo_bytes);
}

static uint64_t connection_key(const struct collective_run *collective_run,
                               const struct transfer *transfer)
{
    return hash_add(map_pair(collective_run->index, transfer->channel),
                    map_pair(transfer->from, transfer->to));
}

/* As a flow record names it. */
static uint32_t end_of(const struct collective_run *collective_run, uint32_t endpoint)
{
    const struct layout *layout = &collective_run->planned->comm->layout;
    if (endpoint < layout->count) {
        return layout->locations[endpoint].rank;
    }
    uint32_t reducer = endpoint - layout->count;
    return END_IS_VERTEX | (collective_run->switches ? collective_run->switches[reducer]
                                                     : layout->reducers[reducer].vertex);
}

static uint32_t vertex_of(const struct runner *runner, uint32_t end)
{
    const struct fabric *fabric = runner->workload->cluster.fabric;
    if (!(end & END_IS_VERTEX)) {
        return fabric->rank_vertex[end];
    }
    uint32_t vertex = end & ~END_IS_VERTEX;
    const uint32_t *lone_switch = runner->setup.lone_switch;
    return lone_switch && fabric->vertices[vertex].kind == VERTEX_SWITCH ? *lone_switch : vertex;
}

static void note_phase(const struct collective_run *collective_run, uint8_t phase,
                       int64_t sent_bytes)
{
    int64_t now_ps = op_run_now_ps(collective_run->op_run);
    phase_note(&collective_run->op_run->phases[phase], now_ps, sent_bytes);
    if (collective_run->replay.recording) {
        phase_note(&collective_run->replay.recording->phases[phase], now_ps, sent_bytes);
    }
}

struct send collective_run_send_of(const struct collective_run *collective_run,
                                   const struct transfer *transfer)
{
    const struct runner *runner = collective_run->op_run->runner;
    return (struct send){
        .from = vertex_of(runner, end_of(collective_run, transfer->from)),
        .to = vertex_of(runner, end_of(collective_run, transfer->to)),
        .channel = channel_of(collective_run->planned->comm, transfer),
        .settings = settings_of(transfer),
        .bytes = transfer->bytes + transfer->padding_bytes,
        .rate_cap_Bps = (double)transfer->rate_cap_Bps,
        .fifo_bytes = (double)transfer->fifo_bytes,
        .end_loss = transfer->end_loss,
        .via_rail = transfer->via_rail,
        .wants_sent = transfer->wants_sent,
    };
}

static void start(struct collective_run *collective_run, uint32_t index)
{
    struct op_run *op_run = collective_run->op_run;
    struct inflight_transfer *inflight = inflight_at(op_run->runner, index);
    const struct transfer *transfer = &inflight->transfer;
    uint32_t from = end_of(collective_run, transfer->from);
    uint32_t to = end_of(collective_run, transfer->to);
    struct send send = collective_run_send_of(collective_run, transfer);
    send.token = engine_token(SUBJECT_TRANSFER, index);
    inflight->start_ps = op_run_now_ps(op_run);
    inflight->record = op_run_send(op_run, &send, from, to, transfer->bytes);
    note_phase(collective_run, transfer->phase, from & END_IS_VERTEX ? 0 : transfer->bytes);
}

void collective_run_emit(void *context, const struct transfer *transfer)
{
    struct collective_run *collective_run = context;
    struct op_run *op_run = collective_run->op_run;
    struct runner *runner = op_run->runner;
    struct map *last_delayed = &runner->collective_runs->last_delayed;
    collective_run->unfinished++;
    /* Millions may follow in this instant, and each would ask again for memory that has run out. */
    if (engine_is_stopped(runner->engine)) {
        return;
    }
    uint32_t index = op_run_take(op_run, &runner->collective_runs->inflight_transfers,
                                 sizeof(struct inflight_transfer));
    if (index == NO_INDEX) {
        return;
    }
    struct inflight_transfer *inflight = inflight_at(runner, index);
    *inflight = (struct inflight_transfer){*transfer, .collective_run = collective_run->index,
                                           .next = NO_INDEX};
    inflight->ripe = transfer->delay_ps <= 0;
    if (inflight->ripe && !last_delayed->count) {
        start(collective_run, index);
        return;
    }
    /* A shorter delay must not let it overtake an earlier transfer on its connection. */
    uint64_t key = connection_key(collective_run, transfer);
    uint32_t before = map_get(last_delayed, key);
    inflight->in_front = before == NO_INDEX;
    if (inflight->ripe && inflight->in_front) {
        start(collective_run, index);
        return;
    }
    if (!inflight->in_front) {
        inflight_at(runner, before)->next = index;
    }
    if (!inflight->ripe) {
        engine_set_timer(runner->engine, transfer->delay_ps, engine_token(SUBJECT_TRANSFER, index));
    }
    if (!map_put(last_delayed, key, index)) {
        op_run_out_of_memory(op_run);
    }
}

void transfer_delay_ended(struct runner *runner, uint32_t index)
{
    struct inflight_transfer *inflight = inflight_at(runner, index);
    struct collective_run *collective_run =
        collective_run_at(runner->collective_runs, inflight->collective_run);
    inflight->ripe = true;
    while (inflight->ripe && inflight->in_front) {
        start(collective_run, index);
        index = inflight->next;
        if (index == NO_INDEX) {
            map_remove(&runner->collective_runs->last_delayed,
                       connection_key(collective_run, &inflight->transfer));
            return;
        }
        inflight = inflight_at(runner, index);
        inflight->in_front = true;
    }
}

void transfer_sent(struct runner *runner, uint32_t index)
{
    /* A copy, since what the schedule emits may move the pool. */
    struct inflight_transfer inflight = *inflight_at(runner, index);
    executor_sent(collective_run_at(runner->collective_runs, inflight.collective_run)->executor,
                  &inflight.transfer);
}

static void arrive(struct runner *runner, uint32_t index)
{
    struct inflight_transfer inflight = *inflight_at(runner, index);
    struct collective_run *collective_run =
        collective_run_at(runner->collective_runs, inflight.collective_run);
    pool_give(&runner->collective_runs->inflight_transfers, sizeof inflight, index);
    note_phase(collective_run, inflight.transfer.phase, 0);
    executor_arrived(collective_run->executor, &inflight.transfer);
    collective_run->unfinished--;
    collective_run_close_if_done(collective_run);
}

/* Reduction streams: it could begin when the first bytes came, if the GPU was free by then. */
static void book_reduction(struct collective_run *collective_run,
                           const struct inflight_transfer *inflight, struct reduction_queue *queue)
{
    struct op_run *op_run = collective_run->op_run;
    const struct cluster *cluster = op_run->plan->cluster;
    const struct layout *layout = &collective_run->planned->comm->layout;
    const struct transfer *transfer = &inflight->transfer;
    int64_t work_ps = gpu_reduce_time_ps(cluster->gpu, transfer->bytes);
    if (!work_ps) {
        return;
    }
    int64_t begin_ps = inflight->start_ps;
    if (transfer->from < layout->count) {
        begin_ps += layout_latency_ps(layout, transfer->from, transfer->to);
    }
    begin_ps = MAX(MIN(begin_ps, op_run_now_ps(op_run)), queue->free_ps);
    uint32_t vertex = cluster->fabric->rank_vertex[layout->locations[transfer->to].rank];
    queue->free_ps =
        MIN(engine_work_end_ps(op_run->runner->engine, vertex, begin_ps, work_ps), TIME_MAX_PS);
    struct member *member = &collective_run->members[transfer->to];
    member->reduction_ps += queue->free_ps - begin_ps;
    op_run->reduction_ps = MAX(op_run->reduction_ps, member->reduction_ps);
    if (collective_run->replay.recording) {
        collective_run->replay.recording->members[transfer->to].reduction_ps +=
            queue->free_ps - begin_ps;
    }
}

static void count_bytes(const struct collective_run *collective_run,
                        const struct transfer *transfer)
{
    const struct layout *layout = &collective_run->planned->comm->layout;
    bool from_gpu = transfer->from < layout->count;
    bool to_gpu = transfer->to < layout->count;
    int switch_ends = !from_gpu + !to_gpu;
    double memory_bytes = gpu_memory_bytes(transfer->bytes, transfer->reduces && to_gpu) -
                          (double)(switch_ends * transfer->bytes);
    collective_run->op_run->memory_bytes += memory_bytes;
    struct recording *recording = collective_run->replay.recording;
    if (!recording) {
        return;
    }
    recording->memory_bytes += memory_bytes;
    recording->payload_bytes += transfer->bytes;
    const struct rank_location *from = &layout->locations[from_gpu ? transfer->from : 0];
    if (from_gpu && (to_gpu ? from->domain != layout->locations[transfer->to].domain
                            : from->nvswitch != transfer->to - layout->count)) {
        recording->nic_bytes +=
            (double)(transfer->bytes + transfer->padding_bytes) / (1 - (double)transfer->end_loss);
    }
}

void transfer_delivered(struct runner *runner, uint32_t index)
{
    struct inflight_transfer *inflight = inflight_at(runner, index);
    struct collective_run *collective_run =
        collective_run_at(runner->collective_runs, inflight->collective_run);
    const struct layout *layout = &collective_run->planned->comm->layout;
    op_run_delivered(collective_run->op_run, inflight->record, inflight->transfer.bytes,
                     inflight->transfer.from < layout->count);
    count_bytes(collective_run, &inflight->transfer);
    if (inflight->transfer.to >= layout->count) {
        arrive(runner, index); /* a switch reduces at line rate */
        return;
    }
    uint32_t rank = layout->locations[inflight->transfer.to].rank;
    struct reduction_queue *queue = &runner->collective_runs->reductions[rank];
    if (inflight->transfer.reduces) {
        book_reduction(collective_run, inflight, queue);
    }
    /* What needs no reduction still waits its turn, so that arrivals stay in order. */
    int64_t delay_ps = queue->free_ps - engine_now_ps(runner->engine);
    if (delay_ps <= 0 && !queue->count) {
        arrive(runner, index);
        return;
    }
    if (queue->count++) {
        inflight_at(runner, queue->tail)->next = index;
    } else {
        queue->head = index;
    }
    queue->tail = index;
    engine_set_timer(runner->engine, MAX(delay_ps, 0), engine_token(SUBJECT_REDUCTION, rank));
}

void reduction_ended(struct runner *runner, uint32_t rank)
{
    struct reduction_queue *queue = &runner->collective_runs->reductions[rank];
    uint32_t index = queue->head;
    queue->head = inflight_at(runner, index)->next;
    queue->count--;
    arrive(runner, index);
}
