/* Chakra execution traces: what each node of each rank's file becomes. */
#include "workload/formats/chakra.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "workload/formats/gzip.h"

/* A rank's lanes are searched whenever one of its nodes ends. */
#define LANES_MAX 256

/* Kinds of node that the result's notes count. */
enum remark {
    REMARK_CONTROL,
    REMARK_WRAPPER,
    REMARK_ROOFLINE,
    REMARK_MEMORY,
    REMARK_INVALID,
    REMARK_PRIORITY,
    REMARKS,
};

static const char *const remarks[REMARKS] = {
    "nodes with control dependencies, which are not followed",
    "CPU-side wrappers of communication, run as compute",
    "nodes with no duration, timed from node.tflops and node.memory_rate",
    "memory loads and stores, run as compute",
    "nodes with no type, which take no time",
    "nodes with a comm_priority, which has no effect",
};

struct reader {
    struct trace_builder builder;
    struct chakra_groups groups;
    uint32_t rank;
    struct framed {
        uint64_t id;
        struct bytes message;
    } * nodes;
    size_t count, capacity;
    struct map by_id;
    double remarked[REMARKS];
    bool has_chunks;
};

#define FAIL_NODE(reader, op, format, ...)                                                         \
    FAIL_OP(&(reader)->builder, (reader)->builder.path, op, "rank %u's %s " format,                \
            (reader)->rank, trace_op_label((reader)->builder.trace, op).text, __VA_ARGS__)

static bool read_number(struct reader *reader, const struct chakra_node *node,
                        const struct trace_op *op, enum chakra_attribute attribute, int64_t max,
                        int64_t *number)
{
    const struct chakra_value *value = &node->values[attribute];
    const char *name = chakra_attribute_names[attribute];
    *number = value->number;
    if (!value->is_number) {
        return FAIL_NODE(reader, op, "has no number for %s; add that attribute", name);
    }
    return (*number >= 0 && *number <= max) ||
           FAIL_NODE(
               reader, op, "has a %s of %" PRId64 "; give 0 to %" PRId64 "%s", name, *number, max,
               attribute == COMM_SRC || attribute == COMM_DST ? ", or add that rank's file" : "");
}

static bool make_compute(struct reader *reader, const struct chakra_node *node, struct trace_op *op)
{
    const struct gpu_costs *gpu = reader->builder.plan->site->gpu;
    double flops = (double)node->values[NUM_OPS].number;
    double bytes = (double)node->values[TENSOR_SIZE].number;
    double time_s = (double)node->duration_us * 1e-6;
    if (!node->duration_us && (flops > 0 || bytes > 0)) {
        if (flops > 0 ? gpu->tflops <= 0 : gpu->memory_rate_Bps <= 0) {
            return FAIL_NODE(reader, op, "has a %s and no duration; set node.%s, or use a preset",
                             flops > 0 ? "num_ops" : "tensor_size",
                             flops > 0 ? "tflops" : "memory_rate");
        }
        time_s = fmax(flops > 0 ? flops / (gpu->tflops * 1e12) : 0,
                      gpu->memory_rate_Bps > 0 ? bytes / gpu->memory_rate_Bps : 0);
        reader->remarked[REMARK_ROOFLINE]++;
    }
    if (time_s > ps_to_s(TIME_MAX_PS)) {
        return FAIL_NODE(reader, op, "takes %s, past the limit of 10 days; give microseconds",
                         format_time(time_s).text);
    }
    op->kind = TRACE_COMPUTE;
    op->amount = node->duration_us ? (int64_t)node->duration_us * PS_PER_US : s_to_ps(time_s);
    op->lane = trace_lane(&reader->builder, node->values[IS_CPU_OP].number ? "cpu" : "compute");
    return op->lane != 0;
}

/* A trace that is converted from MSCCL gives a share of a size that it does not hold. */
static bool read_size(struct reader *reader, const struct chakra_node *node, struct trace_op *op)
{
    if (node->values[COMM_SIZE].given || !node->values[MSG_CHUNK_CNT].given) {
        return read_number(reader, node, op, COMM_SIZE, SIZE_MAX_BYTES, &op->amount);
    }
    int64_t size_bytes = reader->builder.params->size_bytes;
    reader->has_chunks = true;
    int64_t total;
    int64_t chunks;
    if (!read_number(reader, node, op, TOTAL_CHUNK_CNT, INT32_MAX, &total) ||
        !read_number(reader, node, op, MSG_CHUNK_CNT, total, &chunks)) {
        return false;
    }
    op->amount = llround((double)size_bytes * (double)chunks / (double)MAX(total, 1));
    return size_bytes != KEY_UNSET ||
           FAIL_NODE(reader, op,
                     "carries %" PRId64 " of %" PRId64
                     " chunks of a buffer; give the whole buffer as the item's size",
                     chunks, total);
}

static bool make_message(struct reader *reader, const struct chakra_node *node, struct trace_op *op)
{
    bool sends = node->type == CHAKRA_SEND;
    int64_t peer;
    if (!read_number(reader, node, op, sends ? COMM_DST : COMM_SRC,
                     reader->builder.trace->rank_count - 1, &peer) ||
        !read_size(reader, node, op)) {
        return false;
    }
    op->kind = sends ? TRACE_SEND : TRACE_RECEIVE;
    op->peer = (uint32_t)peer;
    /* The highest tags are kept for wildcards, gathers and scatters. */
    op->tag = (uint64_t)node->values[COMM_TAG].number & INT64_MAX;
    op->lane = sends ? trace_lane(&reader->builder, "communication") : 0;
    return !sends || op->lane;
}

static bool find_group(struct reader *reader, const struct chakra_node *node, struct trace_op *op)
{
    struct trace_builder *builder = &reader->builder;
    const struct chakra_value *value =
        &node->values[node->values[PG_NAME].given ? PG_NAME : COMM_GROUP];
    struct label number = label_printf("%" PRId64, value->number);
    bool is_text = value->given && !value->is_number;
    uint32_t index = chakra_group_index(builder, &reader->groups,
                                        is_text ? (const char *)value->text.at : number.text,
                                        is_text ? bytes_left(value->text) : strlen(number.text));
    if (index == NO_INDEX) {
        return false;
    }
    op->sequence = index + 1;
    op->lane =
        trace_lane(builder, builder->params->streams == STREAMS_PER_GROUP
                                ? label_printf("group %s", reader->groups.items[index].name).text
                                : "communication");
    return op->lane <= LANES_MAX
               ? op->lane != 0
               : FAIL_NODE(reader, op,
                           "takes the rank past the limit of %d streams; leave out streams",
                           LANES_MAX);
}

static bool make_collective(struct reader *reader, const struct chakra_node *node,
                            struct trace_op *op)
{
    int64_t type;
    if (!read_number(reader, node, op, COMM_TYPE, CHAKRA_BARRIER, &type) ||
        (type != CHAKRA_BARRIER && !read_size(reader, node, op))) {
        return false;
    }
    if (node->values[INVOLVED_DIM].number) {
        const struct plan *plan = reader->builder.plan;
        warn(plan->site->warnings,
             "%s: involved_dim has no effect, so a collective spans its whole group; name smaller "
             "groups with pg_name",
             plan->item->name);
    }
    op->collective = (uint8_t)(type == CHAKRA_REDUCESCATTER_BLOCK ? CHAKRA_REDUCESCATTER : type);
    op->kind = type == CHAKRA_GATHER    ? TRACE_GATHER
               : type == CHAKRA_SCATTER ? TRACE_SCATTER
                                        : TRACE_JOIN;
    return find_group(reader, node, op);
}

static bool make_op(struct reader *reader, const struct chakra_node *node, struct trace_op *op)
{
    const struct chakra_value *values = node->values;
    reader->remarked[REMARK_CONTROL] += node->has_control_dependencies;
    reader->remarked[REMARK_PRIORITY] += values[COMM_PRIORITY].number != 0;
    if (node->type > CHAKRA_COLLECTIVE) {
        return FAIL_NODE(reader, op, "has type %" PRIu64 "; Chakra's types are 0 to 7", node->type);
    }
    if (node->type <= CHAKRA_METADATA) {
        reader->remarked[REMARK_INVALID] += node->type == CHAKRA_INVALID;
        op->kind = TRACE_WAIT;
        return chakra_groups_from_metadata(&reader->builder, &reader->groups, node->input_values);
    }
    if (node->type <= CHAKRA_COMPUTE) {
        reader->remarked[REMARK_MEMORY] += node->type != CHAKRA_COMPUTE;
        return make_compute(reader, node, op);
    }
    if (values[IS_CPU_OP].number && !values[COMM_TYPE].given && !values[COMM_SIZE].given) {
        reader->remarked[REMARK_WRAPPER]++;
        return make_compute(reader, node, op);
    }
    return node->type == CHAKRA_COLLECTIVE ? make_collective(reader, node, op)
                                           : make_message(reader, node, op);
}

static bool add_node(struct reader *reader, uint32_t index)
{
    struct trace_builder *builder = &reader->builder;
    const struct framed *framed = &reader->nodes[index];
    struct chakra_node node;
    struct trace_op op = {.id = framed->id};
    if (!chakra_node_read(framed->message, &node)) {
        return FAIL_NODE(reader, &op, "is damaged; %s", "copy or convert the trace again");
    }
    op.name = trace_name(builder, (const char *)node.name.at, bytes_left(node.name));
    if (!op.name || !make_op(reader, &node, &op) || !trace_add(builder, &op)) {
        return false;
    }
    struct chakra_needs needs = {.message = framed->message};
    for (uint64_t id; chakra_next_need(&needs, &id);) {
        struct trace_link link = {index, .needed = map_get(&reader->by_id, id)};
        if (link.needed == NO_INDEX) {
            return FAIL_NODE(reader, &op,
                             "depends on node %" PRIu64
                             ", which the file lacks; add it, or drop the dependency",
                             id);
        }
        if (!trace_link(builder, link)) {
            return false;
        }
    }
    return true;
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = ((const struct framed *)a)->id;
    uint64_t second = ((const struct framed *)b)->id;
    return (first > second) - (first < second);
}

/* Lists the nodes by id, which is their order in a lane. */
static bool frame(struct reader *reader, const struct text *content)
{
    struct trace_builder *builder = &reader->builder;
    const uint8_t *start = (const uint8_t *)text_chars(content);
    struct bytes rest = {start, start + content->length};
    struct framed node;
    bool whole = protobuf_delimited(&rest, &node.message); /* the metadata */
    for (reader->count = 0; whole && bytes_left(rest);) {
        whole = protobuf_delimited(&rest, &node.message) && chakra_node_id(node.message, &node.id);
        if (whole && !map_put(&reader->by_id, node.id, 0)) {
            return FAIL_MEMORY(builder->error);
        }
        if (whole && reader->by_id.count == reader->count) {
            return FAIL_LINE(builder->error, builder->path, 0,
                             "rank %u has two nodes with id %" PRIu64 "; give each its own",
                             reader->rank, node.id);
        }
        if (!trace_has_room(builder, reader->count + 1)) {
            return false;
        }
        if (!ARRAY_RESERVE(reader->nodes, reader->capacity, reader->count + 1)) {
            return FAIL_MEMORY(builder->error);
        }
        if (whole) {
            reader->nodes[reader->count++] = node;
        }
    }
    if (!whole) {
        return FAIL_LINE(
            builder->error, builder->path, 0,
            "rank %u's file is cut short or damaged at byte %zu, after %zu nodes; copy "
            "or convert it again",
            reader->rank, (size_t)(rest.at - start), reader->count);
    }
    if (reader->count) {
        qsort(reader->nodes, reader->count, sizeof *reader->nodes, by_id);
    }
    return true;
}

static bool read_rank(struct reader *reader, const struct text *content)
{
    bool ok = frame(reader, content);
    for (uint32_t i = 0; ok && i < reader->count; i++) {
        ok = map_put(&reader->by_id, reader->nodes[i].id, i) || FAIL_MEMORY(reader->builder.error);
    }
    for (uint32_t i = 0; ok && i < reader->count; i++) {
        ok = add_node(reader, i);
    }
    map_free(&reader->by_id);
    return ok && trace_end_program(&reader->builder, reader->rank);
}

static bool read_ranks(struct reader *reader, struct text *content)
{
    struct trace_builder *builder = &reader->builder;
    struct trace shape = {"chakra", .sizes_must_agree = true, .gpus_per_rank = 1};
    const char **paths;
    bool ok = chakra_find_files(builder, &paths, &shape.rank_count) &&
              trace_start(builder, shape, 0) && chakra_groups_load(builder, &reader->groups);
    for (; ok && reader->rank < shape.rank_count; reader->rank++) {
        builder->path = paths[reader->rank];
        ok = (reader->rank == 0 || file_read_expanded(builder->path, content, builder->error)) &&
             read_rank(reader, content);
        text_free(content);
    }
    return ok;
}

static void warn_of_unused_keys(const struct reader *reader)
{
    const struct plan *plan = reader->builder.plan;
    const struct file_params *params = reader->builder.params;
    struct warnings *warnings = plan->site->warnings;
    if (params->size_bytes != KEY_UNSET && !reader->has_chunks) {
        warn_unused(warnings, "the trace gives no message in chunks", "workload.%s.size",
                    plan->item->name);
    }
    if (reader->builder.trace->collective_count > 0) {
        return;
    }
    if (params->groups_path) {
        warn_unused(warnings, "the trace has no collectives", "workload.%s.groups",
                    plan->item->name);
    }
    if (params->streams == STREAMS_PER_GROUP) {
        warn_unused(warnings, "the trace has no collectives", "workload.%s.streams",
                    plan->item->name);
    }
}

static bool prepare(struct plan *plan, const struct file_params *params, struct text *content,
                    struct error *error)
{
    struct reader reader = {.builder = {plan, params, .error = error}};
    struct trace_builder *builder = &reader.builder;
    bool ok = read_ranks(&reader, content) && chakra_plan_collectives(builder, &reader.groups) &&
              trace_match(builder);
    for (enum remark remark = 0; ok && remark < REMARKS; remark++) {
        if (reader.remarked[remark] > 0) {
            warn(&plan->notes, "%s: %s", remarks[remark],
                 format_count(reader.remarked[remark]).text);
        }
    }
    if (ok && builder->trace->rank_count == 1 && builder->trace->collective_count) {
        warn(plan->site->warnings,
             "%s: only rank 0 has a file, so its collectives send nothing and take no time",
             plan->item->name);
    }
    if (ok) {
        warn_of_unused_keys(&reader);
        trace_finish(builder);
    }
    trace_builder_free(builder);
    chakra_groups_free(&reader.groups);
    free(reader.nodes);
    return ok;
}

const struct file_format chakra_format = {"a Chakra trace", .binary = true, .has_collectives = true,
                                          .recognise = chakra_recognise, .prepare = prepare};
