/* The pause tree: each paused port under the one that caused it, with its victims. */
#include "report/figures/figures.h"
#include "report/plot/axis.h"

#define PORTS_MAX 256
#define VICTIMS_MAX 64
#define ROWS_MAX 48
#define SIBLINGS_SHOWN 4
#define PITCH 19.0
#define INDENT 18.0
#define INDENT_MAX_LEVELS 9
#define BARS_LEFT 330.0
#define BARS_RIGHT 520.0

struct tree {
    struct figure figure;
    struct axis axis;
    const json_t *ports, *victims;
    size_t port_count, row_count;
    struct row {
        const json_t *port; /* NULL for the root, and for a line that counts ports left out */
        size_t depth, parent_row, left_out;
    } rows[ROWS_MAX];
    bool listed[PORTS_MAX];
};

static const char *victims_at(const struct tree *tree, const char *port)
{
    const json_t *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < MIN(json_array_size(tree->victims), VICTIMS_MAX); i++) {
        const json_t *victim = json_array_get(tree->victims, i);
        if (field_is(victim, "port", port) && count++ == 0) {
            first = victim;
        }
    }
    struct document *document = tree->figure.document;
    if (!first) {
        return "";
    }
    return phrase(document, "%s to %s%s", value_phrase(document, "", field(first, "src")),
                  value_phrase(document, "", field(first, "dst")),
                  count > 1 ? phrase(document, " and %zu more", count - 1) : "");
}

static size_t child_count(const struct tree *tree, const char *name)
{
    size_t children = 0;
    for (size_t p = 0; p < tree->port_count; p++) {
        children += field_is(json_array_get(tree->ports, p), "parent", name);
    }
    return children;
}

static void list_children(struct tree *tree, const char *name, size_t parent_row)
{
    size_t depth = tree->rows[parent_row].depth + 1;
    size_t drawn = 0;
    size_t left_out = 0;
    for (size_t p = 0; p < tree->port_count; p++) {
        const json_t *port = json_array_get(tree->ports, p);
        if (tree->listed[p] || !field_is(port, "parent", name)) {
            continue;
        }
        tree->listed[p] = true;
        const char *own = field_text(port, "port");
        bool matters =
            drawn < SIBLINGS_SHOWN || *victims_at(tree, own) || child_count(tree, own) > 0;
        /* Each level above may still need a line for those that it leaves out. */
        if (!matters || tree->row_count + depth >= ROWS_MAX) {
            left_out++;
            continue;
        }
        drawn++;
        tree->rows[tree->row_count++] = (struct row){port, depth, parent_row, 0};
        list_children(tree, own, tree->row_count - 1);
    }
    if (left_out > 0 && tree->row_count < ROWS_MAX) {
        tree->rows[tree->row_count++] = (struct row){NULL, depth, parent_row, left_out};
    }
}

static double row_x(const struct row *row)
{
    return FIGURE_MARGIN + 6 + INDENT * (double)MIN(row->depth, INDENT_MAX_LEVELS);
}

static void draw_row(struct tree *tree, size_t index, double top)
{
    struct figure *figure = &tree->figure;
    struct document *document = figure->document;
    const struct row *row = &tree->rows[index];
    double x = row_x(row);
    double y = top + PITCH * ((double)index + 0.5);
    double parent_x = row_x(&tree->rows[row->parent_row]);
    struct pen pen = {GREY, 1, false};
    svg_line(figure, parent_x, top + PITCH * ((double)row->parent_row + 0.5) + 5, parent_x, y, pen,
             "");
    svg_line(figure, parent_x, y, x, y, pen, "");
    if (!row->port) {
        svg_text(figure, x + 9, y, TEXT_GREY,
                 show_several((double)row->left_out, "more port").text);
        return;
    }
    const char *name = link_phrase(document, field_text(row->port, "port"));
    const char *hover = phrase(document, "%s: paused %s, for %s in all", name,
                               show_several(field_number(row->port, "pauses"), "time").text,
                               show_field(row->port, "paused_s").text);
    double end = axis_px(&tree->axis, field_number(row->port, "paused_s"));
    svg_marker(figure, x, y, SHAPE_CIRCLE, ORANGE, hover);
    svg_text(figure, x + 9, y, 0, shortened(document, name, (size_t)((BARS_LEFT - x - 12) / 6.4)));
    svg_rect(figure, (struct box){BARS_LEFT, y - 6, fmax(end - BARS_LEFT, 1), 12}, ORANGE, hover);
    const char *victims = victims_at(tree, field_text(row->port, "port"));
    if (*victims) {
        svg_marker(figure, BARS_RIGHT + 22, y, SHAPE_TRIANGLE, BLUE, victims);
        svg_text(figure, BARS_RIGHT + 32, y, 0, shortened(document, victims, 32));
    }
}

void draw_pause_tree(struct document *document, const json_t *storm)
{
    struct tree tree = {.figure = {.document = document},
                        .axis = {.title = "time paused", .unit = UNIT_TIME},
                        .ports = field(storm, "ports"),
                        .victims = field(storm, "victims"),
                        .row_count = 1};
    tree.port_count = MIN(json_array_size(tree.ports), PORTS_MAX);
    const char *root = field_text(storm, "root_port");
    list_children(&tree, root, 0);
    if (tree.row_count == 1) {
        return;
    }
    for (size_t r = 0; r < tree.row_count; r++) {
        axis_hold(&tree.axis, field_number(tree.rows[r].port, "paused_s"));
    }
    axis_fit(document, &tree.axis, BARS_LEFT, BARS_RIGHT);
    double top = FIGURE_MARGIN;
    draw_x_axis(&tree.figure, &tree.axis, top + PITCH, top + PITCH * (double)tree.row_count + 4);
    for (size_t r = 1; r < tree.row_count; r++) {
        draw_row(&tree, r, top);
    }
    svg_marker(&tree.figure, row_x(tree.rows), top + PITCH / 2, SHAPE_DIAMOND, VERMILION,
               "the congested port");
    svg_text(
        &tree.figure, row_x(tree.rows) + 9, top + PITCH / 2, TEXT_BOLD,
        phrase(document, "%s (the root)", shortened(document, link_phrase(document, root), 40)));
    svg_text(&tree.figure, BARS_RIGHT + 17, top + PITCH / 2, TEXT_BOLD,
             json_array_size(tree.victims) > 0 ? "victim flows held here" : "");
    size_t listed = json_array_size(tree.victims);
    tree.figure.note = field_number(storm, "victim_count") > (double)listed
                           ? phrase(document, "The %zu most paused of %s victims are shown.",
                                    listed, show_field(storm, "victim_count").text)
                           : "";
    figure_write(&tree.figure, "pause-tree",
                 "The pause tree. Each port was paused because of the one that it hangs from. A "
                 "victim is a flow that was held back although it never uses the root.");
}
