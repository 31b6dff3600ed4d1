/* Sorts each vertex's ports by layer, and finds the islands of vertices that forward. */
#include "topo/index.h"

#include <stdlib.h>
#include <string.h>

#include "topo/sets.h"

static size_t group_of(const struct fabric *fabric, uint32_t port)
{
    enum layer layer = port_layer(fabric, port);
    return port_from(fabric, port) * PORT_GROUPS + (size_t)2 * layer +
           forwards_in(fabric, port_to(fabric, port), layer);
}

/* A counting sort, so that each group keeps the order in which its links were made. */
static void sort_ports(struct fabric *fabric)
{
    uint32_t *first = fabric->index->first_port;
    size_t groups = fabric->vertex_count * PORT_GROUPS;
    for (uint32_t port = 0; port < port_count(fabric); port++) {
        first[group_of(fabric, port)]++;
    }
    for (size_t group = 1; group <= groups; group++) {
        first[group] += first[group - 1];
    }
    for (uint32_t port = port_count(fabric); port-- > 0;) {
        fabric->out_ports[--first[group_of(fabric, port)]] = port;
    }
    for (uint32_t vertex = 1; vertex <= fabric->vertex_count; vertex++) {
        fabric->first_out[vertex] = first[vertex * PORT_GROUPS];
        uint32_t degree = fabric->first_out[vertex] - fabric->first_out[vertex - 1];
        fabric->index->max_degree = MAX(fabric->index->max_degree, degree);
    }
}

static bool find_islands(struct fabric *fabric)
{
    struct fabric_index *index = fabric->index;
    uint32_t *sets = sets_create(fabric->vertex_count);
    if (!sets) {
        return false;
    }
    for (uint32_t i = 0; i < fabric->link_count; i++) {
        const uint32_t *ends = fabric->links[i].ends;
        enum layer layer = port_layer(fabric, 2 * i);
        if (forwards_in(fabric, ends[0], layer) && forwards_in(fabric, ends[1], layer)) {
            sets_join(sets, ends[0], ends[1]);
        }
    }
    for (uint32_t vertex = 0; vertex < fabric->vertex_count; vertex++) {
        if (fabric->vertices[vertex].forwards) {
            uint32_t first = sets_find(sets, vertex);
            index->places[vertex].island =
                first == vertex ? index->island_count++ : index->places[first].island;
        }
    }
    free(sets);
    index->island_sizes = arena_alloc(&fabric->arena, index->island_count, sizeof(uint32_t));
    for (uint32_t vertex = 0; index->island_sizes && vertex < fabric->vertex_count; vertex++) {
        struct place *place = &index->places[vertex];
        if (place->island != NO_INDEX) {
            place->slot = index->island_sizes[place->island]++;
        }
    }
    return index->island_sizes != NULL;
}

/* Whether chunks that have left the network can share a link inside a node with chunks that wait to
 * enter it: through a CPU, or where a receiver's neighbour relays. */
static bool arrivals_meet_departures(const struct fabric *fabric)
{
    const struct fabric_index *index = fabric->index;
    uint32_t island = NO_INDEX;
    bool is_split = false, is_uneven = false;
    for (uint32_t vertex = 0; vertex < fabric->vertex_count; vertex++) {
        enum vertex_kind kind = fabric->vertices[vertex].kind;
        const struct place *place = &index->places[vertex];
        if ((kind == VERTEX_GPU && place->borrows) ||
            ((kind == VERTEX_PCIE || kind == VERTEX_CPU) &&
             trunk_ports(fabric, vertex, LAYER_HOST).count > 0)) {
            return true;
        }
        if (kind == VERTEX_SWITCH && layer_ports(fabric, vertex, LAYER_NETWORK).count > 0) {
            is_split |= island != NO_INDEX && island != place->island;
            island = place->island;
        }
    }
    for (uint32_t domain = 1; domain < index->domain_count; domain++) {
        is_uneven |= index->first_nic[domain + 1] - index->first_nic[domain] != index->first_nic[1];
    }
    return is_split && is_uneven;
}

bool fabric_make_index(struct fabric *fabric)
{
    struct arena *arena = &fabric->arena;
    size_t count = fabric->vertex_count;
    struct fabric_index *index = fabric->index = arena_alloc(arena, 1, sizeof *index);
    if (!index) {
        return false;
    }
    fabric->first_out = arena_alloc(arena, count + 1, sizeof(uint32_t));
    fabric->out_ports = arena_alloc(arena, port_count(fabric), sizeof(uint32_t));
    index->first_port = arena_alloc(arena, count * PORT_GROUPS + 1, sizeof(uint32_t));
    index->places = arena_alloc(arena, count, sizeof *index->places);
    if (!fabric->first_out || !fabric->out_ports || !index->first_port || !index->places) {
        return false;
    }
    memset(index->places, 0xff, count * sizeof *index->places);
    for (size_t vertex = 0; vertex < count; vertex++) {
        index->places[vertex].borrows = false;
    }
    sort_ports(fabric);
    if (!find_islands(fabric) || !index_nodes(fabric) || !index_network(fabric)) {
        return false;
    }
    if (arrivals_meet_departures(fabric)) {
        fabric->virtual_channels = MAX(fabric->virtual_channels, 2);
    }
    return true;
}
