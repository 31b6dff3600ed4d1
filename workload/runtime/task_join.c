/* Joining collectives: the k-th joins of a communicator's members meet in one collective run. */
#include "workload/runtime/collective_run.h"

#include <stdlib.h>

#include "base/containers/array.h"
#include "workload/runtime/switch_tree.h"

/* An op run's state in the communicators that it has used. */
struct comm_states {
    struct member **members;
    size_t count, capacity;
    struct map by_comm;
    struct map
        by_turn; /* from a communicator and a turn to a collective run that some have yet to join */
};

static struct member *members_of(struct op_run *op_run, const struct communicator *comm)
{
    if (!op_run->comm_states && !(op_run->comm_states = calloc(1, sizeof *op_run->comm_states))) {
        return NULL;
    }
    struct comm_states *comm_states = op_run->comm_states;
    uint32_t known = map_get(&comm_states->by_comm, comm->index);
    if (known < comm_states->count) {
        return comm_states->members[known];
    }
    struct member *members = calloc(comm->layout.count, sizeof *members);
    if (!members ||
        !ARRAY_RESERVE(comm_states->members, comm_states->capacity, comm_states->count + 1) ||
        !map_put(&comm_states->by_comm, comm->index, (uint32_t)comm_states->count)) {
        free(members);
        return NULL;
    }
    return comm_states->members[comm_states->count++] = members;
}

void comm_states_destroy(struct comm_states *comm_states)
{
    if (!comm_states) {
        return;
    }
    for (size_t i = 0; i < comm_states->count; i++) {
        free(comm_states->members[i]);
    }
    free(comm_states->members);
    map_free(&comm_states->by_comm);
    map_free(&comm_states->by_turn);
    free(comm_states);
}

static struct collective_runs *collective_runs_of(struct op_run *op_run)
{
    struct runner *runner = op_run->runner;
    if (!runner->collective_runs) {
        size_t ranks = op_run->plan->cluster->fabric->rank_count;
        struct reduction_queue *reductions = op_run_alloc(op_run, ranks, sizeof *reductions);
        if (!reductions ||
            !(runner->collective_runs = op_run_alloc(op_run, 1, sizeof *runner->collective_runs))) {
            return NULL;
        }
        runner->collective_runs->reductions = reductions;
    }
    return runner->collective_runs;
}

static void leave(void *context, uint32_t member)
{
    struct collective_run *collective_run = context;
    struct recording *recording = collective_run->replay.recording;
    if (recording) {
        recording->members[member].left_ps = op_run_now_ps(collective_run->op_run);
    }
    collective_run->unfinished--;
    op_run_task_done(collective_run->op_run, collective_run->tokens[member]);
}

static int64_t now_ps(void *collective_run)
{
    return op_run_now_ps(((struct collective_run *)collective_run)->op_run);
}

static void destroy(struct collective_run *collective_run)
{
    if (collective_run) {
        executor_destroy(collective_run->executor);
        free(collective_run->switches);
        free(collective_run->replay.recording);
    }
    free(collective_run);
}

/* Sets up what a simulation needs. False if memory runs out. */
static bool equip(struct collective_run *collective_run)
{
    const struct planned_collective *planned = collective_run->planned;
    const struct schedule_facts *facts = schedule_facts(planned->schedule);
    if (collective_run->replay.replayed) {
        return true;
    }
    collective_run->executor =
        executor_create(planned->schedule,
                        (struct executor_sink){collective_run, collective_run_emit, leave, now_ps});
    if (facts->reduces_in_network) {
        const struct engine *engine = collective_run->op_run->runner->engine;
        if (!switch_tree_lay(engine, &planned->comm->layout, &collective_run->switches)) {
            return false;
        }
        collective_run->dead_switch =
            switch_tree_find_dead(engine, &planned->comm->layout, collective_run->switches);
    }
    return collective_run->executor;
}

static struct collective_run *open_collective_run(struct op_run *op_run,
                                                  const struct planned_collective *planned,
                                                  struct member *members, uint32_t opener)
{
    struct collective_runs *collective_runs = op_run->runner->collective_runs;
    uint32_t count = planned->comm->layout.count;
    uint32_t index = pool_take(&collective_runs->open, sizeof(struct open_collective_run));
    if (index == NO_INDEX) {
        return NULL;
    }
    struct collective_run *collective_run =
        malloc(sizeof *collective_run + count * sizeof collective_run->tokens[0]);
    ((struct open_collective_run *)collective_runs->open.items)[index].collective_run =
        collective_run;
    if (!collective_run) {
        return NULL;
    }
    *collective_run = (struct collective_run){
        .op_run = op_run,
        .planned = planned,
        .members = members,
        .index = index,
        .turn = members[opener].joins,
        .opener = opener,
        .unfinished = count,
    };
    uint64_t key = map_pair(planned->comm->index, collective_run->turn);
    if (!replay_open(collective_run) || !equip(collective_run) ||
        !map_put(&op_run->comm_states->by_turn, key, index)) {
        return NULL;
    }
    op_run_hold(op_run);
    return collective_run;
}

void collective_run_close_if_done(struct collective_run *collective_run)
{
    if (collective_run->unfinished) {
        return;
    }
    struct op_run *op_run = collective_run->op_run;
    struct pool *open = &op_run->runner->collective_runs->open;
    ((struct open_collective_run *)open->items)[collective_run->index].collective_run = NULL;
    pool_give(open, sizeof(struct open_collective_run), collective_run->index);
    replay_close(collective_run);
    destroy(collective_run);
    op_run_release(op_run);
}

struct launch {
    uint32_t collective_run, member;
};

static void enter(struct collective_run *collective_run, uint32_t member)
{
    if (member == ALL_MEMBERS) {
        for (member = 0; member < collective_run->planned->comm->layout.count; member++) {
            leave(collective_run, member);
        }
    } else if (collective_run->replay.replayed) {
        leave(collective_run, member);
    } else {
        executor_enter(collective_run->executor, member);
    }
    collective_run_close_if_done(collective_run);
}

void collective_run_wake(struct collective_run *collective_run, uint32_t member, int64_t delay_ps)
{
    struct runner *runner = collective_run->op_run->runner;
    struct pool *launches = &runner->collective_runs->launches;
    uint32_t index = op_run_take(collective_run->op_run, launches, sizeof(struct launch));
    if (index != NO_INDEX) {
        ((struct launch *)launches->items)[index] = (struct launch){collective_run->index, member};
        engine_set_timer(runner->engine, delay_ps, engine_token(SUBJECT_LAUNCH, index));
    }
}

static void launch(struct collective_run *collective_run, uint32_t member)
{
    int64_t launch_ps = schedule_facts(collective_run->planned->schedule)->launch_ps;
    if (launch_ps) {
        collective_run_wake(collective_run, member, launch_ps);
    } else {
        enter(collective_run, member);
    }
}

void launch_ended(struct runner *runner, uint32_t index)
{
    struct pool *launches = &runner->collective_runs->launches;
    struct launch ended = ((struct launch *)launches->items)[index];
    pool_give(launches, sizeof ended, index);
    enter(collective_run_at(runner->collective_runs, ended.collective_run), ended.member);
}

/* Adds "rank 3 has joined an allreduce of 1 GB, in node 17". */
static void describe_join(struct op_run *op_run, const struct planned_collective *planned,
                          uint32_t member, uint64_t token)
{
    text_printf(&op_run->waiting, "rank %u has joined %s of %s", planned->comm->ranks[member],
                collective_name(planned->request.collective),
                format_size((double)planned->request.size_bytes).text);
    op_run_name_task(op_run, token, &op_run->waiting);
}

static void describe_collective_run(const struct collective_run *collective_run)
{
    struct op_run *op_run = collective_run->op_run;
    const char *label = collective_run->planned->comm->label;
    text_printf(&op_run->waiting, "at collective %u of %s%s, ", collective_run->turn + 1,
                label[0] ? "group " : "the group", label);
    describe_join(op_run, collective_run->planned, collective_run->opener,
                  collective_run->tokens[collective_run->opener]);
    text_add(&op_run->waiting, ", but ");
}

void task_join(struct op_run *op_run, const struct planned_collective *collective, uint32_t member,
               uint64_t token)
{
    const struct communicator *comm = collective->comm;
    struct collective_runs *collective_runs = collective_runs_of(op_run);
    struct member *members = collective_runs ? members_of(op_run, comm) : NULL;
    if (!members) {
        op_run_out_of_memory(op_run);
        return;
    }
    uint64_t key = map_pair(comm->index, members[member].joins);
    uint32_t index = map_get(&op_run->comm_states->by_turn, key);
    struct collective_run *collective_run =
        index == NO_INDEX ? open_collective_run(op_run, collective, members, member)
                          : collective_run_at(collective_runs, index);
    if (!collective_run) {
        op_run_out_of_memory(op_run);
        return;
    }
    op_run_hold(op_run);
    members[member].joins++;
    if (collective_run->planned != collective) {
        if (!op_run->waiting.length) {
            describe_collective_run(collective_run);
            describe_join(op_run, collective, member, token);
        }
        return;
    }
    if (++collective_run->joined == comm->layout.count) {
        map_remove(&op_run->comm_states->by_turn, key);
        replay_all_joined(collective_run);
    }
    collective_run->tokens[member] = token;
    if (!collective_run->replay.replayed) {
        launch(collective_run, member);
    }
}

static void describe_lost_switch(const struct collective_run *collective_run)
{
    struct op_run *op_run = collective_run->op_run;
    enum ending ending = op_run->runner->ending;
    if ((ending != ENDING_UNREACHABLE && ending != ENDING_ABORTED) ||
        !schedule_facts(collective_run->planned->schedule)->reduces_in_network ||
        collective_run->dead_switch != NO_INDEX) {
        return;
    }
    uint32_t dead = switch_tree_find_dead(
        op_run->runner->engine, &collective_run->planned->comm->layout, collective_run->switches);
    if (dead != NO_INDEX) {
        text_printf(&op_run->waiting,
                    "%s, in its tree of reducing switches, failed after the collective began, and "
                    "a tree is laid only at the start",
                    vertex_name(op_run->plan->cluster->fabric, dead).text);
    }
}

void collective_runs_describe(const struct runner *runner)
{
    const struct collective_runs *collective_runs = runner->collective_runs;
    for (uint32_t i = 0; collective_runs && i < collective_runs->open.used; i++) {
        const struct collective_run *collective_run = collective_run_at(collective_runs, i);
        if (!collective_run || collective_run->op_run->waiting.length) {
            continue;
        }
        const struct communicator *comm = collective_run->planned->comm;
        uint32_t absent = 0;
        while (absent < comm->layout.count &&
               collective_run->members[absent].joins > collective_run->turn) {
            absent++;
        }
        if (absent < comm->layout.count) {
            describe_collective_run(collective_run);
            text_printf(&collective_run->op_run->waiting, "rank %u has not (%u of %u have)",
                        comm->ranks[absent], collective_run->joined, comm->layout.count);
        } else {
            describe_lost_switch(collective_run);
        }
    }
}

void collective_runs_destroy(struct collective_runs *collective_runs)
{
    if (!collective_runs) {
        return;
    }
    for (uint32_t i = 0; i < collective_runs->open.used; i++) {
        destroy(collective_run_at(collective_runs, i));
    }
    pool_free(&collective_runs->open);
    pool_free(&collective_runs->launches);
    pool_free(&collective_runs->inflight_transfers);
    map_free(&collective_runs->last_delayed);
}
