/* The symbolic checker. A block's value is the set of ranks whose inputs it sums. */
#include "collectives/schedule/checker.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/array.h"
#include "base/random.h"
#include "collectives/schedule/algorithm.h"

#define CHECKER_MAX_WORDS (UINT64_C(1) << 27)

struct flight {
    struct transfer transfer;
    uint64_t *values; /* as they were when it was emitted */
    bool has_left;
};

struct checker {
    const struct schedule *schedule;
    struct proof *proof;
    struct error *error;
    bool failed;
    size_t words;     /* of one value */
    uint64_t *values; /* of each endpoint's blocks */
    uint64_t *wanted; /* room for one value */
    bool *entered, *left;
    struct flight *flights; /* oldest first */
    size_t flight_count, flight_capacity;
    struct arena arena;
};

#define FAULT(checker, ...)                                                                        \
    ((checker)->failed = (checker)->failed || !FAIL((checker)->error, __VA_ARGS__))

static uint64_t *value_at(const struct checker *checker, uint32_t endpoint, uint32_t block)
{
    size_t index = (size_t)endpoint * checker->schedule->block_count + block;
    return checker->values + index * checker->words;
}

static void add_rank(uint64_t *value, uint32_t rank)
{
    value[rank / 64] |= UINT64_C(1) << rank % 64;
}

/* Who has a block at the start and who must at the end; NO_INDEX is everyone. */
struct duty {
    uint32_t source, target;
};

static uint32_t shard_owner(const struct schedule *schedule, uint32_t block)
{
    uint32_t place = block / (schedule->block_count / schedule->ranks);
    return (schedule->request.root + place) % schedule->ranks;
}

static struct duty duty_of(const struct schedule *schedule, uint32_t block)
{
    uint32_t ranks = schedule->ranks, root = schedule->request.root;
    uint32_t owner =
        schedule->owners ? schedule->owners[block % schedule->owner_count] : block % ranks;
    switch (schedule->request.collective) {
    case COLLECTIVE_ALLGATHER:
        return (struct duty){owner, NO_INDEX};
    case COLLECTIVE_REDUCESCATTER:
        return (struct duty){NO_INDEX, owner};
    case COLLECTIVE_BROADCAST:
        return (struct duty){root, NO_INDEX};
    case COLLECTIVE_REDUCE:
        return (struct duty){NO_INDEX, root};
    case COLLECTIVE_GATHER:
        return (struct duty){shard_owner(schedule, block), root};
    case COLLECTIVE_SCATTER:
        return (struct duty){root, shard_owner(schedule, block)};
    case COLLECTIVE_ALLTOALL: {
        uint32_t pair = block / (schedule->block_count / ranks / ranks);
        return (struct duty){pair / ranks, pair % ranks};
    }
    case COLLECTIVE_SENDRECV: {
        uint32_t source = block / (schedule->block_count / ranks);
        return (struct duty){source, (source + 1) % ranks};
    }
    default:
        return (struct duty){NO_INDEX, NO_INDEX};
    }
}

static void check_result(struct checker *checker, uint32_t rank)
{
    const struct schedule *schedule = checker->schedule;
    size_t size = checker->words * sizeof(uint64_t);
    for (uint32_t block = 0; block < schedule->block_count; block++) {
        struct duty duty = duty_of(schedule, block);
        if (duty.target != NO_INDEX && duty.target != rank) {
            continue;
        }
        memset(checker->wanted, duty.source == NO_INDEX ? 0xff : 0, size);
        if (duty.source != NO_INDEX) {
            add_rank(checker->wanted, duty.source);
        } else {
            checker->wanted[checker->words - 1] >>= checker->words * 64 - schedule->ranks;
        }
        if (memcmp(checker->wanted, value_at(checker, rank, block), size) != 0) {
            FAULT(checker, "rank %u is done with the wrong contributions in block %u", rank, block);
        }
    }
}

static void on_leave(void *context, uint32_t rank)
{
    struct checker *checker = context;
    if (checker->left[rank] || !checker->entered[rank]) {
        FAULT(checker, "rank %u leaves twice, or before it enters", rank);
    }
    checker->left[rank] = true;
    check_result(checker, rank);
}

static bool is_sound(struct checker *checker, const struct transfer *transfer)
{
    const struct schedule *schedule = checker->schedule;
    uint32_t from = transfer->from;
    if (from < schedule->ranks && (!checker->entered[from] || checker->left[from])) {
        FAULT(checker, "rank %u sends while it is outside the collective", from);
    } else if ((uint64_t)transfer->first_block + transfer->block_count > schedule->block_count) {
        FAULT(checker, "endpoint %u sends blocks that do not exist", from);
    } else if (transfer->phase >= SCHEDULE_MAX_PHASES || !schedule->facts.phases[transfer->phase]) {
        FAULT(checker, "endpoint %u sends in a phase that has no name", from);
    } else if ((has_summing_half(schedule) || has_spreading_half(schedule) ||
                moves_root_shards(schedule)) &&
               transfer->bytes !=
                   blocks_bytes(schedule, transfer->first_block, transfer->block_count)) {
        FAULT(checker, "endpoint %u sends other bytes than its blocks hold", from);
    }
    return !checker->failed;
}

static void on_emit(void *context, const struct transfer *transfer)
{
    struct checker *checker = context;
    if (!is_sound(checker, transfer)) {
        return;
    }
    size_t words = transfer->block_count * checker->words;
    uint64_t *values = calloc(words + 1, sizeof *values);
    if (!values ||
        !ARRAY_RESERVE(checker->flights, checker->flight_capacity, checker->flight_count + 1)) {
        free(values);
        checker->failed = !FAIL_MEMORY(checker->error);
        return;
    }
    if (transfer->from_input) {
        for (uint32_t i = 0; i < transfer->block_count; i++) {
            add_rank(values + i * checker->words, transfer->from);
        }
    } else {
        memcpy(values, value_at(checker, transfer->from, transfer->first_block),
               words * sizeof *values);
    }
    checker->flights[checker->flight_count++] = (struct flight){*transfer, values, false};
    struct proof *proof = checker->proof;
    bool network = leaves_domain(checker->schedule, transfer->from, transfer->to);
    *(network ? &proof->network_transfers : &proof->local_transfers) += 1;
    *(network ? &proof->network_bytes : &proof->local_bytes) += (double)transfer->bytes;
    proof->largest_transfer_bytes = MAX(proof->largest_transfer_bytes, transfer->bytes);
}

static void deliver(struct checker *checker, const struct flight *flight)
{
    const struct transfer *transfer = &flight->transfer;
    uint64_t *held = value_at(checker, transfer->to, transfer->first_block);
    if (transfer->to < checker->schedule->ranks && checker->left[transfer->to]) {
        FAULT(checker, "a transfer reaches rank %u after it has left", transfer->to);
    }
    for (size_t i = 0; i < transfer->block_count * checker->words; i++) {
        if (transfer->reduces && (held[i] & flight->values[i])) {
            FAULT(checker, "endpoint %u counts a contribution twice in block %zu", transfer->to,
                  transfer->first_block + i / checker->words);
        }
        held[i] = (transfer->reduces ? held[i] : 0) | flight->values[i];
    }
}

/* Moves on the oldest transfer of a flight's connection: it leaves, or it arrives. */
static void move_connection(struct checker *checker, struct executor *executor, size_t chosen)
{
    const struct transfer *like = &checker->flights[chosen].transfer;
    struct flight *oldest = checker->flights;
    while (oldest->transfer.from != like->from || oldest->transfer.to != like->to ||
           oldest->transfer.channel != like->channel) {
        oldest++;
    }
    struct flight flight = *oldest;
    if (flight.transfer.wants_sent && !flight.has_left) {
        oldest->has_left = true;
        executor_sent(executor, &flight.transfer);
        return;
    }
    size_t later = --checker->flight_count - (size_t)(oldest - checker->flights);
    memmove(oldest, oldest + 1, later * sizeof *oldest);
    deliver(checker, &flight);
    free(flight.values);
    executor_arrived(executor, &flight.transfer);
}

static void run(struct checker *checker, struct executor *executor, uint32_t *order, uint64_t seed)
{
    uint32_t ranks = checker->schedule->ranks, entered = 0;
    struct random random = {hash_mix(seed)};
    for (uint32_t rank = 0; rank < ranks; rank++) {
        order[rank] = rank;
    }
    random_shuffle(&random, order, ranks);
    while (!checker->failed && (entered < ranks || checker->flight_count > 0)) {
        uint32_t flights = (uint32_t)checker->flight_count;
        /* With an odd seed, a rank enters only when nothing else can happen. */
        if (entered < ranks && (flights == 0 || (seed % 2 == 0 && random_below(&random, 2)))) {
            checker->entered[order[entered]] = true;
            executor_enter(executor, order[entered++]);
        } else {
            /* Favouring the newest lets some chains run far ahead of others. */
            bool newest = random_below(&random, 2);
            move_connection(checker, executor,
                            newest ? flights - 1 : random_below(&random, flights));
        }
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (!checker->left[rank]) {
            FAULT(checker, "rank %u waits for ever", rank);
        }
    }
}

/* Each rank must own the same number of blocks, or an all-gather could leave one out. */
static void fill_inputs(struct checker *checker, uint32_t *owned)
{
    const struct schedule *schedule = checker->schedule;
    bool has_owners = (1U << schedule->request.collective) & (FOR(ALLGATHER) | FOR(REDUCESCATTER));
    for (uint32_t block = 0; block < schedule->block_count; block++) {
        struct duty duty = duty_of(schedule, block);
        if (duty.source != NO_INDEX) {
            add_rank(value_at(checker, duty.source, block), duty.source);
        } else if (!schedule->sums_from_input) {
            for (uint32_t rank = 0; rank < schedule->ranks; rank++) {
                add_rank(value_at(checker, rank, block), rank);
            }
        }
        uint32_t owner = MIN(duty.source, duty.target);
        if (has_owners && (uint64_t)++owned[owner] * schedule->ranks > schedule->block_count) {
            FAULT(checker, "block %u gives its owner more than an equal share", block);
        }
    }
}

bool schedule_check(const struct schedule *schedule, uint64_t seed, struct proof *proof,
                    struct error *error)
{
    uint32_t ranks = schedule->ranks;
    struct checker checker = {schedule, proof, error, .words = (ranks + 63) / 64};
    uint64_t words = (uint64_t)schedule->endpoint_count * schedule->block_count * checker.words;
    if (words > CHECKER_MAX_WORDS) {
        return FAIL(error, "the schedule is too large to check; use fewer ranks or slices");
    }
    *proof = (struct proof){0};
    checker.values = arena_alloc(&checker.arena, words, sizeof(uint64_t));
    checker.wanted = arena_alloc(&checker.arena, checker.words, sizeof(uint64_t));
    checker.entered = arena_alloc(&checker.arena, ranks, sizeof(bool));
    checker.left = arena_alloc(&checker.arena, ranks, sizeof(bool));
    uint32_t *scratch = arena_alloc(&checker.arena, ranks, sizeof *scratch);
    struct executor *executor =
        executor_create(schedule, (struct executor_sink){&checker, on_emit, on_leave, NULL});
    if (checker.values && checker.wanted && checker.entered && checker.left && scratch &&
        executor) {
        fill_inputs(&checker, scratch);
        run(&checker, executor, scratch, seed);
    } else {
        checker.failed = !FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < checker.flight_count; i++) {
        free(checker.flights[i].values);
    }
    free(checker.flights);
    executor_destroy(executor);
    arena_free(&checker.arena);
    return !checker.failed;
}
