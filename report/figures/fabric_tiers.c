/* A fabric in rows: the insides of its nodes, its NICs, and each tier of switches. */
#include "report/figures/fabric.h"

#include <string.h>

#define TIERS_MAX 8
#define ROWS_MAX (PART_SWITCH + TIERS_MAX)
#define LEFT 118.0
#define RIGHT (FIGURE_WIDTH - FIGURE_MARGIN)

struct row {
    size_t count, first_vertex, group_count;
    size_t per_place, first_place, place_count, placed;
};

static size_t row_of(const struct drawn_vertex *vertex)
{
    bool tiered = vertex->part == PART_SWITCH && vertex->tier != NO_INDEX && vertex->tier > 0;
    return vertex->part + (tiered ? MIN(vertex->tier, TIERS_MAX) - 1 : 0);
}

/* Drops the rows that would add nothing, or that there is no room for. */
static void choose_rows(struct row *rows, size_t most)
{
    bool plain_hosts = rows[PART_NVSWITCH].count + rows[PART_PCIE].count == 0 &&
                       rows[PART_GPU].count == rows[PART_NIC].count;
    bool has_network = rows[PART_NIC].count > 0 && rows[PART_SWITCH].count > 0;
    if (has_network && (plain_hosts || rows[PART_GPU].count > most)) {
        rows[PART_NVSWITCH].count = rows[PART_GPU].count = rows[PART_PCIE].count = 0;
    }
}

static size_t divide_rows(struct row *rows, size_t most)
{
    size_t place_count = 0;
    for (size_t r = ROWS_MAX; r-- > 0;) {
        struct row *row = &rows[r];
        row->per_place = (row->count + most - 1) / most;
        row->place_count = row->count > 0 ? (row->count + row->per_place - 1) / row->per_place : 0;
        /* Too many NICs are gathered under their own leaves. */
        if (r == PART_NIC && row->count > most && rows[PART_SWITCH].place_count >= 4) {
            row->per_place = 0;
            row->place_count = rows[PART_SWITCH].place_count;
        }
        row->first_place = place_count;
        place_count += row->place_count;
    }
    return place_count;
}

static void place_vertices(struct fabric_drawing *drawing, struct row *rows)
{
    for (size_t v = 0; v < drawing->vertex_count; v++) {
        struct row *row = &rows[row_of(&drawing->vertices[v])];
        if (row->per_place > 0) {
            put_in_place(drawing, v, row->first_place + row->placed++ / row->per_place);
        }
    }
    const struct row *nics = &rows[PART_NIC];
    for (size_t v = 0; nics->count > 0 && nics->per_place == 0 && v < drawing->vertex_count; v++) {
        const struct drawn_vertex *vertex = &drawing->vertices[v];
        if (vertex->part == PART_NIC && vertex->uplink != NO_INDEX) {
            size_t leaf = drawing->vertices[vertex->uplink].place - rows[PART_SWITCH].first_place;
            put_in_place(drawing, v, nics->first_place + MIN(leaf, nics->place_count - 1));
        }
    }
}

static const char *row_title(struct fabric_drawing *drawing, size_t r, const struct row *row)
{
    static const char *const nouns[] = {"NVSwitch", "GPU", "PCIe part", "NIC"};
    struct document *document = drawing->document;
    if (r < PART_SWITCH) {
        return phrase(document, "%s", show_several((double)row->count, nouns[r]).text);
    }
    const char *stem = vertex_stem(document, &drawing->vertices[row->first_vertex]);
    if (strcmp(stem, "leaf") == 0 && row->count > 1) {
        return phrase(document, "%s leaves", show((double)row->count, UNIT_COUNT).text);
    }
    bool known = strstr(" leaf spine agg core ", phrase(document, " %s ", stem)) != NULL;
    return phrase(document, "%s", show_several((double)row->count, known ? stem : "switch").text);
}

static const char *groups_title(struct fabric_drawing *drawing, const struct row *leaves)
{
    const char *topology = field_text(drawing->fabric, "topology");
    const char *noun = strstr(topology, "rail")            ? "rails"
                       : strcmp(topology, "fat-tree") == 0 ? "pods"
                                                           : NULL;
    return noun && leaves->group_count > 1
               ? phrase(drawing->document, "in %zu %s", leaves->group_count, noun)
               : "";
}

bool lay_out_tiers(struct fabric_drawing *drawing, size_t most)
{
    struct row rows[ROWS_MAX] = {0};
    for (size_t v = 0; v < drawing->vertex_count; v++) {
        struct row *row = &rows[row_of(&drawing->vertices[v])];
        row->first_vertex = row->count++ == 0 ? v : row->first_vertex;
        uint32_t group = drawing->vertices[v].group;
        row->group_count = MAX(row->group_count, group == NO_INDEX ? 0 : (size_t)group + 1);
    }
    choose_rows(rows, most);
    if (!start_layout(drawing, FABRIC_TIERS, divide_rows(rows, most))) {
        return false;
    }
    place_vertices(drawing, rows);
    double y = 40;
    for (size_t r = ROWS_MAX; r-- > 0;) {
        const struct row *row = &rows[r];
        if (row->count == 0) {
            continue;
        }
        double pitch = (RIGHT - LEFT) / (double)row->place_count;
        for (size_t i = 0; i < row->place_count; i++) {
            struct place *place = &drawing->places[row->first_place + i];
            place->x = LEFT + pitch * ((double)i + 0.5);
            place->y = y;
            place->size = fmin(pitch * 0.72, r >= PART_SWITCH ? 22 : 15);
            place->row = (uint32_t)r;
        }
        svg_text(&drawing->backdrop, LEFT - 10, y, TEXT_END, row_title(drawing, r, row));
        svg_text(&drawing->backdrop, LEFT - 10, y + LINE_HEIGHT, TEXT_END | TEXT_GREY,
                 r == PART_SWITCH ? groups_title(drawing, row) : "");
        drawing->height = y + 16;
        y += r >= PART_SWITCH || rows[PART_SWITCH].count == 0 ? 104 : r == PART_NIC ? 26 : 56;
    }
    drawing->explanation = "";
    return true;
}
