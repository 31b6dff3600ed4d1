/* The parts of the reader of Chakra execution traces, which have one file for each rank. */
#pragma once

#include "workload/formats/protobuf.h"
#include "workload/traces/trace.h"

/* The numbers in these two are the format's. */
enum chakra_type {
    CHAKRA_INVALID,
    CHAKRA_METADATA,
    CHAKRA_LOAD,
    CHAKRA_STORE,
    CHAKRA_COMPUTE,
    CHAKRA_SEND,
    CHAKRA_RECEIVE,
    CHAKRA_COLLECTIVE,
};

enum chakra_collective {
    CHAKRA_ALLREDUCE,
    CHAKRA_REDUCE,
    CHAKRA_ALLGATHER,
    CHAKRA_GATHER,
    CHAKRA_SCATTER,
    CHAKRA_BROADCAST,
    CHAKRA_ALLTOALL,
    CHAKRA_REDUCESCATTER,
    CHAKRA_REDUCESCATTER_BLOCK,
    CHAKRA_BARRIER,
};

enum chakra_attribute {
    IS_CPU_OP,
    NUM_OPS,
    TENSOR_SIZE,
    COMM_TYPE,
    COMM_SIZE,
    COMM_SRC,
    COMM_DST,
    COMM_TAG,
    COMM_PRIORITY,
    COMM_GROUP,
    PG_NAME,
    INVOLVED_DIM, /* its number is that of the dimensions left out */
    MSG_CHUNK_CNT,
    TOTAL_CHUNK_CNT,
    CHAKRA_ATTRIBUTES,
};

extern const char *const chakra_attribute_names[CHAKRA_ATTRIBUTES];

struct chakra_node {
    uint64_t id, type, duration_us;
    struct bytes name, input_values;
    bool has_control_dependencies;
    struct chakra_value {
        bool given, is_number;
        int64_t number;
        struct bytes text;
    } values[CHAKRA_ATTRIBUTES];
};

bool chakra_recognise(const struct text *content);
/* Each is false if the node's message is damaged. */
bool chakra_node_id(struct bytes message, uint64_t *id);
bool chakra_node_read(struct bytes message, struct chakra_node *node);

/* Walks the data dependencies of a node that has been read. Set `message` to start. */
struct chakra_needs {
    struct bytes message, packed;
};

bool chakra_next_need(struct chakra_needs *needs, uint64_t *id);

/* The files of all ranks, from rank 0's; the paths are in the plan's arena. */
bool chakra_find_files(const struct trace_builder *builder, const char ***paths, uint32_t *count);

/* Process groups by name. A collective's `sequence` is its group's index plus 1. */
struct chakra_groups {
    struct chakra_group *items;
    size_t count, capacity;
    struct map by_name;
    struct map definitions_read; /* by their text's hash: every rank repeats them */
    struct arena arena;
};

/* Adds the name if it is new. NO_INDEX if memory runs out. */
uint32_t chakra_group_index(struct trace_builder *builder, struct chakra_groups *groups,
                            const char *name, size_t length);
/* From the file of the `groups` key, which then holds over the trace's own metadata. */
bool chakra_groups_load(struct trace_builder *builder, struct chakra_groups *groups);
bool chakra_groups_from_metadata(struct trace_builder *builder, struct chakra_groups *groups,
                                 struct bytes values);
void chakra_groups_free(struct chakra_groups *groups);

struct chakra_group {
    const char *name;
    const char *source; /* the file that gives its ranks; NULL if none has */
    uint32_t *ranks;    /* NULL for all */
    uint32_t count;
};

/* Checks that the members of each group make the same collectives, and plans them. */
bool chakra_plan_collectives(struct trace_builder *builder, const struct chakra_groups *groups);
