/* Lines up the collectives of a Chakra trace: the k-th of each member of a group are one. */
#include "workload/formats/chakra.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"

static const struct {
    const char *name;
    enum collective collective; /* not used by a gather or a scatter */
} kinds[] = {
    [CHAKRA_ALLREDUCE] = {"an allreduce", COLLECTIVE_ALLREDUCE},
    [CHAKRA_REDUCE] = {"a reduce", COLLECTIVE_REDUCE},
    [CHAKRA_ALLGATHER] = {"an allgather", COLLECTIVE_ALLGATHER},
    [CHAKRA_GATHER] = {"a gather", COLLECTIVE_REDUCE},
    [CHAKRA_SCATTER] = {"a scatter", COLLECTIVE_BROADCAST},
    [CHAKRA_BROADCAST] = {"a broadcast", COLLECTIVE_BROADCAST},
    [CHAKRA_ALLTOALL] = {"an alltoall", COLLECTIVE_ALLTOALL},
    [CHAKRA_REDUCESCATTER] = {"a reducescatter", COLLECTIVE_REDUCESCATTER},
    [CHAKRA_REDUCESCATTER_BLOCK] = {"a reducescatter", COLLECTIVE_REDUCESCATTER},
    [CHAKRA_BARRIER] = {"a barrier", COLLECTIVE_ALLREDUCE},
};

/* One collective, as the lowest rank that makes it has it. */
struct meeting {
    const struct trace_op *op;
    uint32_t rank, joined;
    int64_t written_bytes;
};

struct lineup {
    struct trace_builder *builder;
    const struct chakra_groups *groups;
    const struct group **planned; /* by group, once it is used */
    struct map members;           /* from a group and a rank to its place */
    struct map made;              /* from a group and a rank to its count of collectives */
    struct map meeting_by_turn, meeting_by_size;
    struct meeting *meetings;
    size_t count, capacity;
};

/* An error about a rank's operation. The message goes on from its name. */
#define FAIL_NODE(lineup, rank, op, format, ...)                                                   \
    FAIL_OP((lineup)->builder, (lineup)->builder->trace->programs[rank].path, op,                  \
            "rank %u's %s " format, rank, trace_op_label((lineup)->builder->trace, op).text,       \
            __VA_ARGS__)

static uint32_t rank_at(const struct chakra_group *group, uint32_t member)
{
    return group->ranks ? group->ranks[member] : member;
}

static bool open_group(struct lineup *lineup, uint32_t rank, const struct trace_op *op)
{
    struct trace_builder *builder = lineup->builder;
    const struct chakra_group *group = &lineup->groups->items[op->sequence - 1];
    if (!group->source) {
        return FAIL_NODE(lineup, rank, op,
                         "is in group %s, whose ranks the trace does not list; set groups to a "
                         "JSON file such as {\"%s\": [0, 1]}",
                         group->name, group->name);
    }
    uint32_t *ranks = malloc(group->count * sizeof *ranks);
    bool ok = ranks || FAIL_MEMORY(builder->error);
    for (uint32_t member = 0; ok && member < group->count; member++) {
        uint32_t listed = rank_at(group, member);
        uint64_t key = map_pair(op->sequence, listed);
        bool twice = map_get(&lineup->members, key) != NO_INDEX;
        if (twice || listed >= builder->trace->rank_count) {
            ok = FAIL_NODE(lineup, rank, op, "is in group %s, which lists rank %u%s", group->name,
                           listed,
                           twice ? " twice; list it once" : "; add that rank's file to the others");
        } else {
            ranks[member] = builder->trace->ranks[listed];
            ok = map_put(&lineup->members, key, member) || FAIL_MEMORY(builder->error);
        }
    }
    const struct group **planned = &lineup->planned[op->sequence - 1];
    if (ok) {
        *planned = plan_group(builder->plan, strcmp(group->name, "0") ? group->name : "", ranks,
                              group->count, builder->error);
    }
    free(ranks);
    return *planned != NULL;
}

static bool count_rooted(struct trace_builder *builder, const struct group *group,
                         const struct trace_op *op)
{
    bool ok = true;
    for (uint32_t member = 1; ok && member < group->layout.count; member++) {
        ok = plan_transfers(builder->plan, group->ranks[0], group->ranks[member], op->amount, 1,
                            builder->error);
    }
    return ok;
}

/* The size in the file is a rank's input, and weft's is the whole buffer. */
static bool plan_meeting(struct lineup *lineup, uint32_t rank, struct trace_op *op)
{
    struct trace_builder *builder = lineup->builder;
    const struct group *group = lineup->planned[op->sequence - 1];
    uint32_t size = group->layout.count;
    uint64_t hash = hash_add(map_pair(op->sequence, op->collective), (uint64_t)op->amount);
    uint32_t like = map_get(&lineup->meeting_by_size, hash);
    op->call = like == NO_INDEX ? trace_call(builder, 0, size) : lineup->meetings[like].op->call;
    if (!op->call) {
        return false;
    }
    if (!ARRAY_RESERVE(lineup->meetings, lineup->capacity, lineup->count + 1) ||
        !map_put(&lineup->meeting_by_size, hash, (uint32_t)lineup->count) ||
        !map_put(&lineup->meeting_by_turn, map_pair(op->sequence, (uint32_t)op->turn),
                 (uint32_t)lineup->count)) {
        return FAIL_MEMORY(builder->error);
    }
    lineup->meetings[lineup->count++] = (struct meeting){op, rank, 1, op->amount};
    if (op->collective == CHAKRA_ALLGATHER && op->amount > SIZE_MAX_BYTES / size) {
        return FAIL_NODE(lineup, rank, op, "gathers more than the limit of %s; check comm_size",
                         format_size(SIZE_MAX_BYTES).text);
    }
    op->amount = op->collective == CHAKRA_ALLGATHER ? op->amount * size
                 : op->collective == CHAKRA_SCATTER ? divide_up(op->amount, size)
                                                    : op->amount;
    enum collective collective = kinds[op->collective].collective;
    if (size > 1 && (collective == COLLECTIVE_BROADCAST || collective == COLLECTIVE_REDUCE)) {
        warn(&builder->plan->notes,
             "the trace names no roots, so a group's first rank is the root");
    }
    op->call->teams[0].group = group;
    return op->kind == TRACE_JOIN
               ? trace_plan_team(builder, &op->call->teams[0], collective, op->amount, 1)
               : count_rooted(builder, group, op);
}

static bool join(struct lineup *lineup, uint32_t rank, struct trace_op *op)
{
    const char *name = lineup->groups->items[op->sequence - 1].name;
    if (!lineup->planned[op->sequence - 1] && !open_group(lineup, rank, op)) {
        return false;
    }
    uint64_t seat = map_pair(op->sequence, rank);
    op->member = map_get(&lineup->members, seat);
    if (op->member == NO_INDEX) {
        return FAIL_NODE(lineup, rank, op,
                         "is in group %s, but the rank is not; add it to the group", name);
    }
    if (!map_put(&lineup->made, seat,
                 map_get(&lineup->made, seat) == NO_INDEX ? 1 : map_get(&lineup->made, seat) + 1)) {
        return FAIL_MEMORY(lineup->builder->error);
    }
    uint32_t index = map_get(&lineup->meeting_by_turn, map_pair(op->sequence, (uint32_t)op->turn));
    if (index == NO_INDEX) {
        return plan_meeting(lineup, rank, op);
    }
    struct meeting *meeting = &lineup->meetings[index];
    if (meeting->op->collective != op->collective || meeting->written_bytes != op->amount) {
        return FAIL_NODE(lineup, rank, op,
                         "is %s of %" PRId64 " bytes, but collective %" PRIu64
                         " of group %s is %s of %" PRId64 " in rank %u's %s; make the two agree",
                         kinds[op->collective].name, op->amount, op->turn + 1, name,
                         kinds[meeting->op->collective].name, meeting->written_bytes, meeting->rank,
                         trace_op_label(lineup->builder->trace, meeting->op).text);
    }
    meeting->joined++;
    op->call = meeting->op->call;
    op->amount = meeting->op->amount;
    return true;
}

static bool check_all_join(const struct lineup *lineup, const struct meeting *meeting)
{
    const struct trace_op *op = meeting->op;
    const struct chakra_group *group = &lineup->groups->items[op->sequence - 1];
    for (uint32_t member = 0; meeting->joined < group->count && member < group->count; member++) {
        uint32_t made = map_get(&lineup->made, map_pair(op->sequence, rank_at(group, member)));
        made = made == NO_INDEX ? 0 : made;
        if (made <= op->turn) {
            return FAIL_NODE(lineup, meeting->rank, op,
                             "is %s, collective %" PRIu64
                             " of group %s, but rank %u makes only %u there; add it to that rank",
                             kinds[op->collective].name, op->turn + 1, group->name,
                             rank_at(group, member), made);
        }
    }
    return true;
}

bool chakra_plan_collectives(struct trace_builder *builder, const struct chakra_groups *groups)
{
    struct trace *trace = builder->trace;
    struct lineup lineup = {
        builder, groups,
        .planned = (const struct group **)calloc(groups->count + 1, sizeof(const struct group *))};
    bool ok = lineup.planned || FAIL_MEMORY(builder->error);
    for (uint32_t rank = 0; ok && rank < trace->rank_count; rank++) {
        const struct program *program = &trace->programs[rank];
        for (uint32_t i = 0; ok && i < program->count; i++) {
            ok = !program->ops[i].sequence || join(&lineup, rank, &program->ops[i]);
        }
    }
    for (size_t i = 0; ok && i < lineup.count; i++) {
        ok = check_all_join(&lineup, &lineup.meetings[i]);
    }
    trace->collective_count = (int64_t)lineup.count;
    free((void *)lineup.planned);
    free(lineup.meetings);
    map_free(&lineup.members);
    map_free(&lineup.made);
    map_free(&lineup.meeting_by_turn);
    map_free(&lineup.meeting_by_size);
    return ok;
}
