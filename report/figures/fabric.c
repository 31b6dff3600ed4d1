/* The fabric in its own shape, with its links coloured by load and by the time paused. */
#include "report/figures/fabric.h"

#include "base/map.h"
#include "report/figures/figures.h"
#include "report/groups.h"

#include <stdlib.h>
#include <string.h>

#define ROW_MAX_PLACES 128
#define ROW_MIN_PLACES 8
#define TANGLE_MAX_BUNDLES 700

enum measure {
    LOAD,
    PAUSE,
    MEASURE_COUNT
};

/* The links between two places, or inside one. */
struct bundle {
    uint32_t places[2];
    size_t link_count;
    struct peak {
        double share; /* of the whole run, at the bundle's worst port */
        uint32_t from, to;
    } peaks[MEASURE_COUNT];
    double drawn_share;
};

struct bundles {
    struct map by_places;
    size_t count;
    struct bundle *items;
};

bool start_layout(struct fabric_drawing *drawing, enum fabric_shape shape, size_t count)
{
    for (size_t v = 0; v < drawing->vertex_count; v++) {
        drawing->vertices[v].place = NO_INDEX;
    }
    text_free(&drawing->backdrop.body);
    drawing->shape = shape;
    drawing->folded = false;
    drawing->place_count = count;
    drawing->places = document_alloc(drawing->document, count, sizeof *drawing->places);
    return drawing->places != NULL && count > 0;
}

void put_in_place(struct fabric_drawing *drawing, size_t vertex, size_t place)
{
    struct place *shared = &drawing->places[place];
    drawing->vertices[vertex].place = (uint32_t)place;
    drawing->folded |= shared->count > 0;
    shared->first = shared->count++ == 0 ? (uint32_t)vertex : shared->first;
    shared->last = (uint32_t)vertex;
}

const char *vertex_stem(struct document *document, const struct drawn_vertex *vertex)
{
    return phrase(document, "%.*s", (int)strcspn(vertex->name, "0123456789"), vertex->name);
}

/* NO_INDEX if the column has no index there. */
static uint32_t index_at(const json_t *columns, const char *column, size_t row)
{
    return (uint32_t)MIN(index_of(json_array_get(field(columns, column), row)), NO_INDEX);
}

static enum part part_of(const char *kind)
{
    static const char *const kinds[] = {"nvswitch", "gpu", "", "nic", "switch"};
    for (size_t part = 0; part < COUNT_OF(kinds); part++) {
        if (strcmp(kind, kinds[part]) == 0) {
            return (enum part)part;
        }
    }
    return PART_PCIE;
}

static bool read_graph(struct fabric_drawing *drawing)
{
    const json_t *vertices = field(drawing->fabric, "vertices");
    const json_t *edges = field(drawing->fabric, "edges");
    size_t edge_count = json_array_size(field(edges, "from"));
    drawing->vertex_count = json_array_size(field(vertices, "name"));
    drawing->vertices =
        document_alloc(drawing->document, drawing->vertex_count, sizeof *drawing->vertices);
    drawing->edges = document_alloc(drawing->document, edge_count, sizeof *drawing->edges);
    if (!drawing->vertices || !drawing->edges) {
        return false;
    }
    FOR_EACH (name, v, field(vertices, "name")) {
        drawing->vertices[v] =
            (struct drawn_vertex){text_of(name),
                                  part_of(text_of(json_array_get(field(vertices, "kind"), v))),
                                  index_at(vertices, "tier", v),
                                  index_at(vertices, "node", v),
                                  index_at(vertices, "group", v),
                                  NO_INDEX,
                                  NO_INDEX};
    }
    for (size_t e = 0; e < edge_count; e++) {
        uint32_t ends[2] = {index_at(edges, "from", e), index_at(edges, "to", e)};
        if (MAX(ends[0], ends[1]) >= drawing->vertex_count) {
            continue;
        }
        drawing->edges[drawing->edge_count++] = (struct drawn_edge){ends[0], ends[1]};
        for (size_t end = 0; end < 2; end++) {
            struct drawn_vertex *vertex = &drawing->vertices[ends[end]];
            if (drawing->vertices[ends[1 - end]].part == PART_SWITCH &&
                vertex->uplink == NO_INDEX) {
                vertex->uplink = ends[1 - end];
            }
        }
    }
    return drawing->edge_count > 0;
}

/* NULL if an end is not drawn. */
static struct bundle *bundle_of(const struct fabric_drawing *drawing, struct bundles *bundles,
                                uint32_t from, uint32_t to)
{
    if (MAX(from, to) >= drawing->vertex_count) {
        return NULL;
    }
    uint32_t low = MIN(drawing->vertices[from].place, drawing->vertices[to].place);
    uint32_t high = MAX(drawing->vertices[from].place, drawing->vertices[to].place);
    if (high == NO_INDEX) {
        return NULL;
    }
    uint32_t index = map_get(&bundles->by_places, map_pair(low, high));
    if (index != NO_INDEX) {
        return &bundles->items[index];
    }
    struct bundle *items =
        document_grow(drawing->document, bundles->items, bundles->count, sizeof *items);
    if (!items || !map_put(&bundles->by_places, map_pair(low, high), (uint32_t)bundles->count)) {
        drawing->document->out->failed = true;
        return NULL;
    }
    bundles->items = items;
    items[bundles->count] =
        (struct bundle){.places = {low, high}, .peaks = {{0, from, to}, {0, from, to}}};
    return &items[bundles->count++];
}

/* Folds the fabric further until its links can be told apart. A grid's never cross. */
static bool lay_out(struct fabric_drawing *drawing, struct bundles *bundles)
{
    for (size_t most = ROW_MAX_PLACES;; most /= 2) {
        if (!lay_out_torus(drawing, most) && !lay_out_dragonfly(drawing, most) &&
            !lay_out_tiers(drawing, most)) {
            return false;
        }
        map_free(&bundles->by_places);
        *bundles = (struct bundles){0};
        for (size_t e = 0; e < drawing->edge_count; e++) {
            struct bundle *bundle =
                bundle_of(drawing, bundles, drawing->edges[e].from, drawing->edges[e].to);
            if (bundle) {
                bundle->link_count++;
            }
        }
        size_t most_bundles = TANGLE_MAX_BUNDLES * (drawing->shape == FABRIC_GRID ? 3U : 1U);
        if (bundles->count <= most_bundles || most <= ROW_MIN_PLACES) {
            return bundles->count > 0;
        }
    }
}

static void measure_links(const struct fabric_drawing *drawing, struct bundles *bundles,
                          const json_t *result)
{
    const json_t *links = field(result, "links");
    FOR_EACH (busy, i, field(links, "busy_share")) {
        uint32_t from = index_at(links, "from", i);
        uint32_t to = index_at(links, "to", i);
        struct bundle *bundle = bundle_of(drawing, bundles, from, to);
        double paused_s = number_of(json_array_get(field(links, "paused_s"), i));
        double shares[MEASURE_COUNT] = {number_of(busy), paused_s / field_number(result, "time_s")};
        for (size_t m = 0; bundle && m < MEASURE_COUNT; m++) {
            if (isfinite(shares[m]) && shares[m] > bundle->peaks[m].share) {
                bundle->peaks[m] = (struct peak){shares[m], from, to};
            }
        }
    }
}

static void add_stubs(struct text *path, const struct place *a, const struct place *b, double dx,
                      double dy)
{
    text_printf(path, "M%.1f %.1fl%.1f %.1fM%.1f %.1fl%.1f %.1f", a->x, a->y, dx, dy, b->x, b->y,
                -dx, -dy);
}

/* `a` is the earlier place. */
static void add_path(struct text *path, const struct fabric_drawing *drawing, const struct place *a,
                     const struct place *b)
{
    double x = (a->x + b->x) / 2;
    double y = (a->y + b->y) / 2;
    double stub = drawing->pitch * 0.5;
    if (drawing->shape == FABRIC_GRID && a->plane != b->plane) {
        stub *= b->plane - a->plane > 1 ? -0.62 : 0.62;
        add_stubs(path, a, b, stub, -stub);
        return;
    }
    if (drawing->shape == FABRIC_GRID && (b->column > a->column + 1 || b->row > a->row + 1)) {
        add_stubs(path, a, b, a->row == b->row ? -stub : 0, a->row == b->row ? 0 : -stub);
        return;
    }
    if (drawing->shape == FABRIC_CIRCLE && a->row == b->row) {
        double pull =
            a->plane == b->plane ? fmin(hypot(a->x - b->x, a->y - b->y) / 260, 0.5) : 0.55;
        x += (drawing->centre_x - x) * pull;
        y += (drawing->centre_y - y) * pull;
    } else if (drawing->shape == FABRIC_TIERS && a->row == b->row) {
        y -= fmin(fabs(a->x - b->x) * 0.3, 70);
    }
    text_printf(path, "M%.1f %.1fQ%.1f %.1f %.1f %.1f", a->x, a->y, x, y, b->x, b->y);
}

static const char *bundle_phrase(const struct fabric_drawing *drawing, const struct bundle *bundle,
                                 enum measure measure)
{
    const struct peak *peak = &bundle->peaks[measure];
    const char *text =
        phrase(drawing->document, "%s to %s: %s %s", drawing->vertices[peak->from].name,
               drawing->vertices[peak->to].name, show(peak->share, UNIT_SHARE).text,
               measure == LOAD ? "busy" : "paused");
    return bundle->link_count > 1 ? phrase(drawing->document, "%s, the most of %s", text,
                                           show_several((double)bundle->link_count, "link").text)
                                  : text;
}

static void draw_place(struct figure *figure, const struct fabric_drawing *drawing,
                       const struct place *place)
{
    const struct drawn_vertex *first = &drawing->vertices[place->first];
    const char *hover = place->count == 1
                            ? first->name
                            : phrase(figure->document, "%u, from %s to %s", place->count,
                                     first->name, drawing->vertices[place->last].name);
    bool is_switch = first->part == PART_SWITCH || first->part == PART_NVSWITCH;
    double height =
        is_switch && drawing->shape == FABRIC_TIERS ? fmin(place->size, 12) : place->size;
    text_printf(&figure->body,
                "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"%d\" fill=\"%s\"",
                place->x - place->size / 2, place->y - height / 2, place->size, height,
                first->part == PART_NIC ? 9 : 1, is_switch ? PALE : "#fff");
    svg_pen(figure, (struct pen){INK, place->size > 5 ? 0.8 : 0.4, false});
    svg_close(figure, "rect", hover);
}

static int by_drawn_share(const void *a, const void *b)
{
    const struct bundle *first = a;
    const struct bundle *second = b;
    if (first->drawn_share != second->drawn_share) {
        return first->drawn_share < second->drawn_share ? -1 : 1;
    }
    return memcmp(first->places, second->places, sizeof first->places);
}

static void draw_bundle(struct figure *figure, const struct fabric_drawing *drawing,
                        const struct bundle *bundle, enum measure measure, struct pen pen)
{
    const struct place *a = &drawing->places[bundle->places[0]];
    const struct place *b = &drawing->places[bundle->places[1]];
    text_add(&figure->body, "<path fill=\"none\" d=\"");
    if (a == b) {
        double half = a->size / 2 + 1.8;
        text_printf(&figure->body, "M%.1f %.1fh%.1fv%.1fh%.1fz", a->x - half, a->y - half, 2 * half,
                    2 * half, -2 * half);
    } else {
        add_path(&figure->body, drawing, a, b);
    }
    text_add(&figure->body, "\"");
    svg_pen(figure, pen);
    svg_close(figure, "path", bundle_phrase(drawing, bundle, measure));
}

static void draw_measure(const struct fabric_drawing *drawing, struct bundles *bundles,
                         enum measure measure)
{
    struct document *document = drawing->document;
    for (size_t i = 0; i < bundles->count; i++) {
        bundles->items[i].drawn_share = bundles->items[i].peaks[measure].share;
    }
    /* The worst are drawn last, on top. */
    qsort(bundles->items, bundles->count, sizeof *bundles->items, by_drawn_share);
    double worst = bundles->items[bundles->count - 1].drawn_share;
    if (worst == 0 && measure == PAUSE) {
        return;
    }
    double full = worst > 0 && worst < 0.5 ? worst : 1;
    enum ramp ramp = measure == LOAD ? RAMP_BLUE : RAMP_HEAT;
    double width = drawing->shape == FABRIC_GRID || bundles->count < 80 ? 3
                   : bundles->count < 320                               ? 1.8
                                                                        : 1.2;
    struct figure figure = {.document = document, .height = drawing->height + 10};
    text_add(&figure.body, text_chars(&drawing->backdrop.body));
    for (const struct bundle *bundle = bundles->items; bundle < bundles->items + bundles->count;
         bundle++) {
        double share = fmin(bundle->drawn_share / full, 1);
        struct label colour = ramp_colour(ramp, share);
        draw_bundle(&figure, drawing, bundle, measure,
                    share > 0 ? (struct pen){colour.text, width * (0.55 + 0.45 * share), false}
                              : (struct pen){PALE, 0.6, false});
    }
    for (size_t p = 0; p < drawing->place_count; p++) {
        if (drawing->places[p].count > 0) {
            draw_place(&figure, drawing, &drawing->places[p]);
        }
    }
    draw_ramp(&figure, ramp, 250, measure == LOAD ? "time busy" : "time paused", "0%",
              show(full, UNIT_SHARE).text);
    figure.height += LINE_HEIGHT;
    figure_write(
        &figure, measure == LOAD ? "fabric" : "fabric-paused",
        phrase(document,
               "The fabric, with each link coloured by the share of the run for which its %s; "
               "grey links were never %s.%s%s",
               measure == LOAD ? "busier direction was sending" : "worse direction was paused",
               measure == LOAD ? "used" : "paused", drawing->explanation,
               drawing->folded ? " It is folded: a mark stands for several parts, and a line for "
                                 "the worst of their links."
                               : ""));
}

void draw_fabric(struct document *document, const json_t *result)
{
    struct fabric_drawing drawing = {.document = document,
                                     .fabric = field(result, "fabric"),
                                     .backdrop = {.document = document}};
    struct bundles bundles = {0};
    if (read_graph(&drawing) && lay_out(&drawing, &bundles)) {
        measure_links(&drawing, &bundles, result);
        draw_measure(&drawing, &bundles, LOAD);
        draw_measure(&drawing, &bundles, PAUSE);
    }
    document->out->failed |= drawing.backdrop.body.failed;
    text_free(&drawing.backdrop.body);
    map_free(&bundles.by_places);
}
