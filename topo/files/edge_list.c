/* The edge lists of HPCC and ASTRA-sim (nodes, switches, links), and of SimAI (nodes, GPUs per
 * server, NVSwitches, switches, links, GPU model). The switches' numbers follow, then the links. */
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "topo/files/readers.h"

struct edge_list {
    struct draft *draft;
    struct lines lines;
    size_t header_line, file_bytes;
    int64_t nodes, gpus_per_server, nvswitches, switches, links;
    uint32_t *vertices; /* by the file's number; until they are made, their kinds */
};

static bool starts_with_digit(const char *text)
{
    return ascii_is_digit(text[0]);
}

static bool read_header(struct edge_list *list, struct error *error)
{
    char *words[6];
    lines_next_record(&list->lines);
    list->header_line = list->lines.number;
    size_t count = lines_words(&list->lines, words, COUNT_OF(words));
    if (count != 3 && count != 5 && count != 6) {
        return FAIL_HERE(
            &list->lines, error,
            "the first line has %zu word%s; an edge list starts with NODES SWITCHES LINKS, "
            "or for SimAI with NODES GPUS_PER_SERVER NVSWITCHES SWITCHES LINKS MODEL, "
            "with spaces between them",
            count, count == 1 ? "" : "s");
    }
    int64_t *const short_form[] = {&list->nodes, &list->switches, &list->links};
    int64_t *const long_form[] = {&list->nodes, &list->gpus_per_server, &list->nvswitches,
                                  &list->switches, &list->links};
    for (size_t i = 0; i < MIN(count, COUNT_OF(long_form)); i++) {
        if (!parse_count(words[i], count == 3 ? short_form[i] : long_form[i], error)) {
            return lines_blame(&list->lines, error);
        }
    }
    if (!draft_has_room(list->draft, (double)list->nodes, (double)list->links, error)) {
        return lines_blame(&list->lines, error);
    }
    if (list->switches >= list->nodes || list->nvswitches >= list->nodes - list->switches) {
        return FAIL_HERE(&list->lines, error,
                         "the switches leave no host among %lld nodes; count hosts and switches in "
                         "the first number",
                         (long long)list->nodes);
    }
    if ((size_t)list->nodes > list->file_bytes) {
        return FAIL_HERE(&list->lines, error,
                         "the file is too short to link %lld nodes; give all its %lld links",
                         (long long)list->nodes, (long long)list->links);
    }
    list->gpus_per_server = MAX(list->gpus_per_server, 1);
    return true;
}

static bool read_node(struct edge_list *list, const char *word, int64_t *node, struct error *error)
{
    if (!parse_count(word, node, error)) {
        return lines_blame(&list->lines, error);
    }
    return *node < list->nodes ||
           FAIL_HERE(&list->lines, error, "node %s is out of range; the %lld nodes are 0 to %lld",
                     word, (long long)list->nodes, (long long)list->nodes - 1);
}

static bool read_switches(struct edge_list *list, struct error *error)
{
    int64_t found = 0, declared = list->nvswitches + list->switches, node;
    size_t line = list->header_line;
    /* Only a link has units in it. */
    while (found < declared && lines_next_record(&list->lines) &&
           !strpbrk(list->lines.line, "sS")) {
        line = list->lines.number;
        for (char *word; (word = lines_word(&list->lines)); found++) {
            if (!read_node(list, word, &node, error)) {
                return false;
            }
            if (list->vertices[node] != VERTEX_GPU) {
                return FAIL_HERE(&list->lines, error, "switch %s is listed twice; list each once",
                                 word);
            }
            list->vertices[node] = found < list->nvswitches ? VERTEX_NVSWITCH : VERTEX_SWITCH;
        }
    }
    return found == declared ||
           FAIL_LINE(error, list->lines.path, line,
                     "line %zu declares %lld switches, but the list has %lld; make them agree",
                     list->header_line, (long long)declared, (long long)found);
}

/* Hosts become ranks in the order of their numbers. Network switches keep theirs. */
static void add_vertices(struct edge_list *list)
{
    struct draft *draft = list->draft;
    uint32_t *ranks = draft->fabric->host_ranks =
        draft_alloc(draft, (size_t)list->nodes, sizeof *ranks);
    draft->fabric->host_id_count = (uint32_t)list->nodes;
    for (uint32_t node = 0; node < list->nodes && !draft_failed(draft); node++) {
        struct vertex vertex =
            draft_numbered(draft, (enum vertex_kind)list->vertices[node], NO_INDEX);
        ranks[node] = vertex.kind == VERTEX_GPU ? vertex.number : NO_INDEX;
        if (vertex.kind == VERTEX_GPU) {
            vertex.node = (uint32_t)(vertex.number / list->gpus_per_server);
        } else if (vertex.kind == VERTEX_SWITCH) {
            vertex.number = node;
        }
        list->vertices[node] = draft_add(draft, vertex);
        if (vertex.kind == VERTEX_GPU) {
            draft_own_nic(draft, list->vertices[node]);
        }
    }
}

static bool read_link(struct edge_list *list, struct error *error)
{
    char *words[5];
    int64_t a, b;
    struct link_class link = UNSTATED_LINK;
    size_t count =
        lines_fields(&list->lines, words, 4, COUNT_OF(words),
                     "a link is NODE NODE RATE DELAY LOSS, such as 0 9 100Gbps 1us 0", error);
    if (!count || !read_node(list, words[0], &a, error) || !read_node(list, words[1], &b, error)) {
        return false;
    }
    const struct vertex *vertices = list->draft->fabric->vertices;
    uint32_t from = list->vertices[a], to = list->vertices[b];
    link.medium = vertices[from].node == vertices[to].node ? MEDIUM_NVLINK : MEDIUM_NETWORK;
    return (parse_rate(words[2], &link.rate_Bps, error) &&
            parse_time(words[3], &link.latency_ps, error) &&
            (count == 4 || parse_share(words[4], &link.loss, error)) &&
            draft_written_link(list->draft, from, to, link, error)) ||
           lines_blame(&list->lines, error);
}

static bool read_links(struct edge_list *list, struct error *error)
{
    int64_t found = 0;
    bool has_text = false;
    while (!draft_failed(list->draft) && lines_next_record(&list->lines)) {
        /* People describe the format below the links, where other readers never look. */
        if (found >= list->links && !starts_with_digit(list->lines.line)) {
            has_text = true;
        } else if (read_link(list, error)) {
            found++;
        } else {
            return false;
        }
    }
    if (has_text) {
        warn(list->draft->warnings, "%s: text after the last link is taken for a comment",
             list->lines.path);
    }
    return found == list->links || draft_failed(list->draft) ||
           FAIL_LINE(error, list->lines.path, list->header_line,
                     "this line declares %lld links, but the file has %lld; make them agree",
                     (long long)list->links, (long long)found);
}

static bool read_edge_list(struct draft *draft, struct text *content, const char *path,
                           struct error *error)
{
    struct edge_list list = {
        .draft = draft, .lines = lines_start(content, path), .file_bytes = content->length};
    if (!read_header(&list, error)) {
        return false;
    }
    list.vertices = calloc((size_t)list.nodes, sizeof *list.vertices);
    bool ok = list.vertices ? read_switches(&list, error) : FAIL_MEMORY(error);
    if (ok) {
        warn_if_node_unused(draft);
        add_vertices(&list);
        ok = read_links(&list, error);
    }
    free(list.vertices);
    return ok;
}

const struct fabric_reader edge_list_reader = {starts_with_digit, read_edge_list};
