/* A floor for the bisection of a part-filled torus, from counting layer by layer.
 *
 * Cut the torus into layers across its last dimension. A side that holds a points of a layer cuts
 * at least as many links inside it as the best set of a points does, which is the same question in
 * one dimension less. Across the layers it cuts at least twice the difference between the most and
 * the fewest points that it holds in one. Layers are full of nodes, empty, or the one between, and
 * the least sum is found by adding them in order of their points, the most first. */
#include <stdlib.h>
#include <string.h>

#include "topo/kinds/torus.h"

#define WORK_LIMIT 1.2e8
#define STATES_MAX 1e7
#define NEVER (INT32_MAX / 2)

/* The empty layers go in together, since what is best for one is best for all. */
enum {
    HAS_PARTIAL = 1,
    HAS_EMPTIES = 2,
    FLAG_SETS = 4
};

struct stack {
    const int32_t *inside; /* the fewest links out of a set of each size, within a layer */
    int32_t layer_points, full_layers, partial_nodes, empty_layers;
    int32_t fewest_nodes, most_nodes; /* of the sides that are asked about */
    int32_t *rows; /* fewest links, by full layers added, flags and nodes held; then scratch */
};

/* Part of a row. */
struct stretch {
    const int32_t *links;
    int32_t first, last;
};

static int32_t *row_of(const struct stack *stack, int32_t layers, int flags)
{
    return stack->rows +
           ((size_t)layers * FLAG_SETS + (size_t)flags) * ((size_t)stack->most_nodes + 1);
}

static void add_layer(const struct stack *stack, struct stretch from, int32_t *to, int32_t nodes,
                      int32_t links)
{
    for (int32_t i = from.first; i <= MIN(from.last, stack->most_nodes - nodes); i++) {
        to[i + nodes] = MIN(to[i + nodes], from.links[i] + links);
    }
}

/* Its points hold any count of nodes in a range. A window of that width is the end of one block of
 * it and the start of the next, so two running minima give the least in each. */
static void add_partial_layer(const struct stack *stack, struct stretch from, int32_t *to,
                              int32_t points, int32_t links)
{
    int32_t fewest = MAX(0, points - (stack->layer_points - stack->partial_nodes));
    int32_t width = MIN(points, stack->partial_nodes) - fewest + 1;
    int32_t *running = row_of(stack, stack->full_layers + 1, 0);
    for (int32_t start = from.first; start <= from.last; start += width) {
        int32_t end = MIN(start + width - 1, from.last), least = NEVER;
        for (int32_t i = end; i >= start; i--) {
            running[i] = least = MIN(least, from.links[i]);
        }
        add_layer(stack, (struct stretch){running, start, end}, to, fewest + width - 1, links);
        least = NEVER;
        int32_t last = MIN(start + width - 1, stack->most_nodes);
        for (int32_t i = start; i <= last; i++) {
            running[i] = least = i <= end ? MIN(least, from.links[i]) : least;
        }
        add_layer(stack, (struct stretch){running, start, last}, to, fewest, links);
    }
}

static void add_layers_of(const struct stack *stack, int32_t points, int given_flags)
{
    const int all_flags = FLAG_SETS - 1;
    int32_t inside = stack->inside[points];
    for (int32_t layers = 0; layers <= stack->full_layers; layers++) {
        int32_t left = stack->full_layers - layers;
        struct stretch from = {
            .first =
                MAX(layers * points, stack->fewest_nodes - left * points - stack->partial_nodes),
            .last = MIN(layers * stack->layer_points + stack->partial_nodes, stack->most_nodes)};
        for (int flags = given_flags; flags < FLAG_SETS; flags = (flags + 1) | given_flags) {
            from.links = row_of(stack, layers, flags);
            int32_t opening = layers == 0 && flags == given_flags ? 2 * points : 0;
            if (left > 0) {
                int32_t closing = left == 1 && flags == all_flags ? 2 * points : 0;
                add_layer(stack, from, row_of(stack, layers + 1, flags), points,
                          inside + opening - closing);
            }
            int32_t closing = left == 0 && flags != 0 ? 2 * points : 0;
            if (!(flags & HAS_PARTIAL)) {
                add_partial_layer(stack, from, row_of(stack, layers, flags | HAS_PARTIAL), points,
                                  inside + opening - closing);
            }
            if (!(flags & HAS_EMPTIES)) {
                add_layer(stack, from, row_of(stack, layers, flags | HAS_EMPTIES), 0,
                          inside * stack->empty_layers + opening - closing);
            }
        }
    }
}

/* Fills in `links` from the fewest nodes to the most. False if that is too much work. */
static bool count_links(struct stack stack, int32_t *links)
{
    size_t row = (size_t)stack.most_nodes + 1, layers = (size_t)stack.full_layers + 1;
    size_t states = (layers * FLAG_SETS + 1) * row;
    if ((double)(layers * row) * stack.layer_points > WORK_LIMIT || (double)states > STATES_MAX ||
        !(stack.rows = malloc(states * sizeof *stack.rows))) {
        return false;
    }
    for (size_t i = 0; i < states; i++) {
        stack.rows[i] = NEVER;
    }
    int given_flags =
        (stack.partial_nodes ? 0 : HAS_PARTIAL) | (stack.empty_layers ? 0 : HAS_EMPTIES);
    row_of(&stack, 0, given_flags)[0] = 0;
    for (int32_t points = stack.layer_points; points >= 0; points--) {
        add_layers_of(&stack, points, given_flags);
    }
    memcpy(links, row_of(&stack, stack.full_layers, FLAG_SETS - 1), row * sizeof *links);
    free(stack.rows);
    return true;
}

uint32_t torus_links_by_layers(const struct torus *torus)
{
    int32_t *links = calloc((size_t)torus->points + 1, sizeof *links);
    bool ok = links != NULL;
    uint32_t last = torus->rings - 1;
    for (uint32_t ring = 0; ok && ring < last; ring++) {
        int32_t points = (int32_t)torus->strides[ring + 1];
        ok = count_links((struct stack){links, (int32_t)torus->strides[ring],
                                        (int32_t)torus->sides[ring], .most_nodes = points / 2},
                         links);
        for (int32_t size = 0; ok && size <= points / 2; size++) {
            links[points - size] = links[size];
        }
    }
    int32_t layer = (int32_t)torus->strides[last], nodes = (int32_t)torus->nodes;
    int32_t empties = (int32_t)(torus->points - torus->nodes) / layer;
    ok = ok && count_links((struct stack){links, layer, nodes / layer, nodes % layer, empties,
                                          nodes / 2, .most_nodes = nodes / 2},
                           links);
    uint32_t fewest = ok ? (uint32_t)links[nodes / 2] : 0;
    free(links);
    return fewest;
}
