/* HPCC's flow lists: a count, then lines of source, destination, class, port, bytes and start. */
#include "workload/formats/format.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "workload/formats/flow_list.h"
#include "workload/tenants.h"

#define FIELD_COUNT 6

/* The first line is one whole number. */
static bool recognise(const struct text *content)
{
    const char *at = first_record(content);
    size_t digits = strspn(at, "0123456789");
    at += digits + strspn(at + digits, " \t");
    return digits && (*at == '\n' || *at == '#' || !*at);
}

static bool read_numbers(char **words, struct listed_flow *listed, struct error *error)
{
    int64_t priority;
    int64_t port;
    double start_s;
    if (!parse_count(words[2], &priority, error) || !parse_count(words[3], &port, error) ||
        !parse_size(words[4], &listed->flow.bytes, error) ||
        !parse_number(words[5], &start_s, error)) {
        return false;
    }
    if (priority >= TRAFFIC_CLASSES_MAX) {
        return FAIL(error, "there is no class %" PRId64 "; give 0 to %d", priority,
                    TRAFFIC_CLASSES_MAX - 1);
    }
    if (start_s >= ps_to_s(TIME_MAX_PS)) {
        return FAIL(error, "a start of %.40s is past the limit of 10 days; give it in seconds",
                    words[5]);
    }
    listed->flow.extra_class = (uint8_t)priority;
    listed->start_ps = s_to_ps(start_s);
    return true;
}

/* On a fabric from an edge list, the numbers are those of its nodes, switches among them. */
static bool read_host(const struct plan *plan, const struct file_params *params,
                      const struct lines *lines, const char *word, uint32_t *rank,
                      struct error *error)
{
    const struct fabric *fabric = plan->site->fabric;
    int64_t host;
    if (!fabric->host_id_count || !params->ranks.all || item_is_placed(plan->item) ||
        !parse_count(word, &host, error)) {
        return format_read_rank(params, lines, word, rank, error);
    }
    *rank = fabric_rank_of_host(fabric, host);
    return *rank != NO_INDEX ||
           FAIL_HERE(lines, error, "node %.40s is %s; give a host among the fabric's nodes 0-%u",
                     word, host < fabric->host_id_count ? "a switch" : "out of range",
                     fabric->host_id_count - 1);
}

static bool read_flow(const struct plan *plan, const struct file_params *params,
                      struct lines *lines, struct flow_list *list, struct error *error)
{
    char *words[FIELD_COUNT];
    if (!lines_fields(lines, words, FIELD_COUNT, FIELD_COUNT,
                      "a flow has 6: source, destination, class, port, bytes and start in seconds, "
                      "such as 1 0 3 100 2000000 2.0",
                      error)) {
        return false;
    }
    struct listed_flow listed = {.trigger = NO_INDEX,
                                 .on_received = NO_INDEX,
                                 .on_acknowledged = NO_INDEX,
                                 .line = (uint32_t)lines->number};
    if (!read_host(plan, params, lines, words[0], &listed.flow.from, error) ||
        !read_host(plan, params, lines, words[1], &listed.flow.to, error)) {
        return false;
    }
    if (!read_numbers(words, &listed, error)) {
        return lines_blame(lines, error);
    }
    if (listed.flow.from == listed.flow.to) {
        return FAIL_HERE(lines, error, "node %s sends to itself; give another destination",
                         words[0]);
    }
    if (!ARRAY_RESERVE(list->flows, list->capacity, list->count + 1)) {
        return FAIL_MEMORY(error);
    }
    list->flows[list->count++] = listed;
    return true;
}

/* Every class costs each port a queue, so those in use are numbered from 0, in their order. */
static void pack_classes(struct plan *plan, struct flow_list *list)
{
    unsigned used = 0;
    for (size_t i = 0; i < list->count; i++) {
        used |= 1U << list->flows[i].flow.extra_class;
    }
    for (size_t i = 0; i < list->count; i++) {
        struct flow *flow = &list->flows[i].flow;
        flow->extra_class = (uint8_t)__builtin_popcount(used & ((1U << flow->extra_class) - 1));
    }
    if (used & (used - 1)) {
        warn(&plan->notes, "its %d classes are numbered, in order, from the item's traffic_class",
             __builtin_popcount(used));
    }
}

static bool read_flows(const struct plan *plan, const struct file_params *params,
                       struct text *content, struct flow_list *list, struct error *error)
{
    struct lines lines = lines_start(content, params->path);
    int64_t stated = 0;
    if (lines_next_record(&lines) && !parse_count(lines.line, &stated, error)) {
        return lines_blame(&lines, error);
    }
    size_t count_line = lines.number;
    while (lines_next_record(&lines)) {
        if (!read_flow(plan, params, &lines, list, error)) {
            return false;
        }
    }
    return (uint64_t)stated == list->count ||
           FAIL_LINE(error, params->path, count_line,
                     "the count says %" PRId64 " flows, but %zu follow; make the two agree", stated,
                     list->count);
}

static bool prepare(struct plan *plan, const struct file_params *params, struct text *content,
                    struct error *error)
{
    struct flow_list list = {0};
    bool ok = read_flows(plan, params, content, &list, error);
    if (ok) {
        pack_classes(plan, &list);
        ok = flow_list_prepare(plan, &list, params->path, error);
    }
    flow_list_free(&list);
    return ok;
}

const struct file_format hpcc_format = {"an HPCC flow list", .recognise = recognise,
                                        .prepare = prepare};
