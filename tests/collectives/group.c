/* Layouts and schedules for tests. */
#include "tests/collectives/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/array.h"
#include "base/random.h"
#include "tests/support/check.h"

#define NODES_PER_LEAF 4

/* The reducers are each node's NVSwitch, then the leaves, then one spine. */
static struct rank_location location_of(struct cluster cluster, uint32_t nodes, uint32_t rank)
{
    uint32_t node = rank / cluster.gpus, rail = rank % cluster.gpus * cluster.nics / cluster.gpus;
    uint32_t leaf = node / NODES_PER_LEAF * cluster.nics + rail;
    return (struct rank_location){
        .rank = rank,
        .node = node,
        .domain = node,
        .nic = node * cluster.nics + rail,
        .rail = rail,
        .leaf = leaf,
        .point = node,
        .site = node * cluster.sites / MAX(nodes, 1),
        .nvswitch = cluster.gpus > 1 ? node : NO_INDEX,
        .network_reducer = cluster.dims[0] ? NO_INDEX : nodes + leaf,
    };
}

void group_init(struct group *group, struct cluster cluster)
{
    *group = (struct group){0};
    uint32_t nodes = (uint32_t)divide_up(cluster.ranks, cluster.gpus);
    uint32_t spine = nodes + (uint32_t)divide_up(nodes, NODES_PER_LEAF) * cluster.nics;
    struct layout *layout = &group->layout;
    *layout = (struct layout){
        .count =
            cluster.shuffle ? (uint32_t)divide_up(2 * (int64_t)cluster.ranks, 3) : cluster.ranks,
        .locations = arena_alloc(&group->arena, cluster.ranks, sizeof(struct rank_location)),
        .reducer_count = spine + 1,
        .reducers = arena_alloc(&group->arena, spine + 1, sizeof(struct reducer)),
        .local = {450e9, 1, 500 * PS_PER_NS},
        .network = {50e9, 1, 2 * PS_PER_US},
        .leaf_latency_ps = 2 * PS_PER_US,
        .pod_latency_ps = 2 * PS_PER_US,
        .has_nvlink = true,
        .has_nvls = cluster.can_reduce,
        .has_sharp = cluster.can_reduce,
    };
    uint32_t *order = arena_alloc(&group->arena, cluster.ranks, sizeof *order);
    REQUIRE(layout->locations && layout->reducers && order);
    for (uint32_t rank = 0; rank < cluster.ranks; rank++) {
        order[rank] = rank;
    }
    if (cluster.shuffle) {
        random_shuffle(&(struct random){cluster.shuffle}, order, cluster.ranks);
    }
    for (uint32_t i = 0; i < layout->count; i++) {
        layout->locations[i] = location_of(cluster, nodes, order[i]);
    }
    for (uint32_t i = 0; i <= spine; i++) {
        layout->reducers[i].parent = i < nodes || i == spine ? NO_INDEX : spine;
    }
    for (; layout->dim_count < 3 && cluster.dims[layout->dim_count]; layout->dim_count++) {
        layout->dims[layout->dim_count] = cluster.dims[layout->dim_count];
    }
    REQUIRE(keys_defaults(gpu_cost_keys, &group->gpu, &group->arena, &group->error));
}

const struct schedule_facts *group_plan(struct group *group, enum collective collective,
                                        const char *algorithm, int64_t size_bytes)
{
    static const struct key keys[] = {{"algorithm", KEY_KIND, .kinds = algorithm_kinds}, {0}};
    struct collective_request request = {
        .collective = collective,
        .size_bytes = size_bytes,
        .root = group->root,
        .layout = &group->layout,
        .gpu = &group->gpu,
        .uneven = &group->uneven,
        .transfer_budget = group->transfer_budget,
    };
    char *words = arena_printf(&group->arena, "algorithm=%s ", algorithm);
    REQUIRE(words);
    for (char *end; (end = strchr(words, ' ')); words = end + 1) {
        char *value = strchr(words, '=');
        REQUIRE(value);
        *end = *value = '\0';
        REQUIRE(keys_set(keys, &request.algorithm, words, value + 1, &group->arena, &group->error));
    }
    schedule_destroy(group->schedule);
    group->schedule = schedule_plan(&request, &group->error);
    return group->schedule ? schedule_facts(group->schedule) : NULL;
}

void group_free(struct group *group)
{
    schedule_destroy(group->schedule);
    arena_free(&group->arena);
}

struct queue {
    struct transfer *transfers;
    size_t count, capacity;
};

static void enqueue(void *context, const struct transfer *transfer)
{
    struct queue *queue = context;
    REQUIRE(ARRAY_RESERVE(queue->transfers, queue->capacity, queue->count + 1));
    queue->transfers[queue->count++] = *transfer;
}

static void ignore_leave(void *context, uint32_t rank)
{
    (void)context;
    (void)rank;
}

void group_visit(const struct group *group, transfer_visitor *visit, void *context)
{
    struct queue queue = {0};
    struct executor *progress = executor_create(
        group->schedule, (struct executor_sink){&queue, enqueue, ignore_leave, NULL});
    REQUIRE(progress);
    for (uint32_t rank = 0; rank < group->layout.count; rank++) {
        executor_enter(progress, rank);
    }
    for (size_t i = 0; i < queue.count; i++) {
        struct transfer transfer = queue.transfers[i];
        visit(context, &transfer);
        if (transfer.wants_sent) {
            executor_sent(progress, &transfer);
        }
        executor_arrived(progress, &transfer);
    }
    executor_destroy(progress);
    free(queue.transfers);
}
