/* The steps of a forest. A vertex has two streams: one climbs, the other descends. */
#include "collectives/algorithms/forest.h"

#define FOREST_MAX_VERTICES (UINT32_C(1) << 25)

enum {
    UP,
    DOWN,
};

struct forest *forest_create(struct schedule *schedule, uint32_t lanes, size_t most,
                             struct error *error)
{
    if (most * lanes > FOREST_MAX_VERTICES) {
        error_set_key(error, "algorithm",
                      "%u trees over %s ranks are too many to hold; use fewer channels or ranks",
                      lanes, format_count(schedule->ranks).text);
        return NULL;
    }
    struct forest *forest = plan_alloc(schedule, 1, sizeof *forest);
    struct forest_vertex *vertices = plan_alloc(schedule, most * lanes, sizeof *vertices);
    if (!forest || !vertices) {
        return NULL;
    }
    forest->lanes = lanes;
    forest->vertices = vertices;
    return forest;
}

uint32_t forest_add_root(struct forest *forest, uint32_t lane, uint32_t endpoint)
{
    forest->vertices[forest->vertex_count] =
        (struct forest_vertex){.endpoint = endpoint, .lane = lane, .width = 1, .parent = NO_INDEX};
    return forest->vertex_count++;
}

uint32_t forest_add_child(struct forest *forest, uint32_t parent, uint32_t endpoint)
{
    const struct forest_vertex *above = &forest->vertices[parent];
    forest->vertices[forest->vertex_count] = (struct forest_vertex){
        .endpoint = endpoint, .lane = above->lane, .width = above->width, .parent = parent};
    return forest->vertex_count++;
}

uint32_t forest_add_bundle(struct forest *forest, uint32_t width, uint32_t endpoint)
{
    uint32_t top = forest_add_child(forest, forest->vertex_count - width, endpoint);
    forest->vertices[top].width = width;
    return top;
}

static uint32_t parent_count(const struct forest *forest, const struct forest_vertex *vertex)
{
    if (vertex->parent == NO_INDEX) {
        return 0;
    }
    return vertex->width > 1 && forest->vertices[vertex->parent].width == 1 ? vertex->width : 1;
}

static struct shape forest_shape(const struct schedule *schedule, uint32_t endpoint)
{
    const struct forest *forest = schedule->state;
    struct shape shape = {0, 1};
    for (uint32_t i = forest->first_vertex[endpoint]; i < forest->first_vertex[endpoint + 1]; i++) {
        const struct forest_vertex *vertex = &forest->vertices[forest->by_endpoint[i]];
        shape.streams += 2;
        shape.inboxes = MAX(shape.inboxes, vertex->child_count);
        shape.inboxes = MAX(shape.inboxes, parent_count(forest, vertex));
    }
    return shape;
}

static struct address stream_of(const struct forest_vertex *vertex, uint32_t way, uint32_t inbox)
{
    return (struct address){vertex->endpoint, 2 * vertex->nth + way, inbox};
}

/* An edge carries the lanes of its upper end. */
static void send_slice(const struct schedule *schedule, const struct forest_vertex *upper,
                       struct address to, uint32_t slice, struct schedule_step *step)
{
    const struct forest *forest = schedule->state;
    uint32_t way = to.stream % 2;
    step_send(schedule, step, to, slice * forest->lanes + upper->lane, upper->width);
    step->bundled = upper->width;
    step->transfer.channel = 2 * upper->lane + way;
    step->transfer.phase = way == DOWN && has_summing_half(schedule);
}

static bool climb(const struct schedule *schedule, const struct forest_vertex *vertex,
                  uint32_t index, struct schedule_step *step)
{
    const struct forest *forest = schedule->state;
    uint32_t parents = MAX(parent_count(forest, vertex), 1), slice = index / parents;
    if (slice >= forest->slices || !has_summing_half(schedule)) {
        return false;
    }
    step->wait = (struct wait){0, vertex->child_count, slice + 1};
    if (vertex->parent == NO_INDEX) {
        if (has_spreading_half(schedule)) {
            step_signal(step, stream_of(vertex, DOWN, 0));
        }
        return true;
    }
    const struct forest_vertex *parent = &forest->vertices[vertex->parent + index % parents];
    send_slice(schedule, parent, stream_of(parent, UP, vertex->place), slice, step);
    step->transfer.reduces = !schedule->sums_from_input || parent->child_count > 1;
    if (vertex->child_count == 0) {
        /* A leaf has all its slices from the start, and hands over one at a time. */
        if (forest->window && slice >= forest->window) {
            step->wait = (struct wait){0, 1, slice + 1 - forest->window};
        }
        step->transfer.from_input = schedule->sums_from_input;
        step->transfer.wants_sent = slice + 1 < forest->slices;
        step->streams = slice > 0;
    }
    return true;
}

static bool descend(const struct schedule *schedule, const struct forest_vertex *vertex,
                    uint32_t index, struct schedule_step *step)
{
    const struct forest *forest = schedule->state;
    if (!has_spreading_half(schedule)) {
        return false;
    }
    uint32_t inboxes = MAX(parent_count(forest, vertex), 1);
    if (vertex->child_count == 0) {
        /* Each sum that comes back lets the leaf send another slice. */
        uint32_t held = forest->window ? forest->slices - MIN(forest->window, forest->slices) : 0;
        step->wait = (struct wait){0, inboxes, index < held ? index + 1 : forest->slices};
        if (index < held) {
            step_signal(step, stream_of(vertex, UP, 0));
        }
        return index <= held;
    }
    uint32_t slice = index / vertex->child_count, place = index % vertex->child_count;
    if (slice >= forest->slices) {
        return false;
    }
    const struct forest_vertex *child =
        &forest->vertices[forest->children[vertex->first_child + place]];
    send_slice(schedule, vertex, stream_of(child, DOWN, vertex->lane - child->lane), slice, step);
    if (vertex->parent == NO_INDEX && !has_summing_half(schedule)) {
        step->transfer.wants_sent = place + 1 == vertex->child_count;
        step->streams = slice > 0;
    } else {
        step->wait = (struct wait){0, inboxes, slice + 1};
    }
    return true;
}

static bool forest_step(const struct schedule *schedule, struct step_id at,
                        struct schedule_step *step)
{
    const struct forest *forest = schedule->state;
    const struct forest_vertex *vertex =
        &forest->vertices[forest->by_endpoint[forest->first_vertex[at.endpoint] + at.stream / 2]];
    return (at.stream % 2 == UP ? climb : descend)(schedule, vertex, at.index, step);
}

static void take_place(struct forest *forest, struct forest_vertex *vertex)
{
    for (uint32_t i = 0; i < parent_count(forest, vertex); i++) {
        vertex->place = forest->vertices[vertex->parent + i].child_count++;
    }
}

/* Two counting sorts: the vertices by parent, and by endpoint. */
static bool index_vertices(struct schedule *schedule, struct forest *forest)
{
    uint32_t count = forest->vertex_count;
    uint32_t endpoints = schedule->ranks + schedule->request.layout->reducer_count;
    struct forest_vertex *vertices = forest->vertices;
    /* A vertex is under one parent, or is one of several above a bundle. */
    forest->children = plan_alloc(schedule, 2 * (size_t)count, sizeof(uint32_t));
    forest->by_endpoint = plan_alloc(schedule, count, sizeof(uint32_t));
    forest->first_vertex = plan_alloc(schedule, (size_t)endpoints + 1, sizeof(uint32_t));
    if (schedule->out_of_memory) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        vertices[i].nth = forest->first_vertex[vertices[i].endpoint + 1]++;
        if (vertices[i].width > 1) {
            take_place(forest, &vertices[i]);
        }
    }
    /* A bundle came first, so that it has the same place under each of its parents. */
    for (uint32_t i = 0; i < count; i++) {
        if (vertices[i].width == 1) {
            take_place(forest, &vertices[i]);
        }
    }
    for (uint32_t endpoint = 0; endpoint < endpoints; endpoint++) {
        forest->first_vertex[endpoint + 1] += forest->first_vertex[endpoint];
    }
    for (uint32_t i = 1; i < count; i++) {
        vertices[i].first_child = vertices[i - 1].first_child + vertices[i - 1].child_count;
    }
    for (uint32_t i = 0; i < count; i++) {
        forest->by_endpoint[forest->first_vertex[vertices[i].endpoint] + vertices[i].nth] = i;
        for (uint32_t nth = 0; nth < parent_count(forest, &vertices[i]); nth++) {
            forest->children[vertices[vertices[i].parent + nth].first_child + vertices[i].place] =
                i;
        }
    }
    return true;
}

uint32_t forest_edge_count(const struct forest *forest)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < forest->vertex_count; i++) {
        const struct forest_vertex *vertex = &forest->vertices[i];
        for (uint32_t nth = 0; nth < parent_count(forest, vertex); nth++) {
            count += forest->vertices[vertex->parent + nth].endpoint != vertex->endpoint;
        }
    }
    return count;
}

static void count_traffic(struct schedule *schedule, const struct forest *forest)
{
    for (uint32_t i = 0; i < forest->vertex_count; i++) {
        const struct forest_vertex *vertex = &forest->vertices[i];
        for (uint32_t nth = 0; nth < parent_count(forest, vertex); nth++) {
            const struct forest_vertex *upper = &forest->vertices[vertex->parent + nth];
            if (upper->endpoint != vertex->endpoint) {
                plan_traffic(schedule, leaves_domain(schedule, vertex->endpoint, upper->endpoint),
                             (double)forest->slices * halves(schedule),
                             size_of(schedule) * upper->width / schedule->block_count);
            }
        }
    }
}

bool forest_plan(struct schedule *schedule, struct forest *forest, uint32_t slices,
                 struct error *error)
{
    static const struct pattern pattern = {forest_shape, forest_step};
    forest->slices = slices;
    schedule->state = forest;
    schedule->pattern = &pattern;
    schedule->phases_overlap = slices > 1;
    plan_phases(schedule, "reduce", "broadcast");
    if (!plan_blocks(schedule, (uint64_t)forest->lanes * slices, error) ||
        !index_vertices(schedule, forest)) {
        return false;
    }
    count_traffic(schedule, forest);
    return true;
}
