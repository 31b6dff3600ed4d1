/* A SimAI or AICB workload as it is written: a mode, settings, and a row for each layer. */
#pragma once

#include "workload/traces/trace.h"

/* The ways in which the ranks are split into teams. */
enum division {
    DIVISION_TENSOR,
    DIVISION_DATA,
    DIVISION_EXPERT,
    DIVISION_EXPERT_DATA,
    DIVISION_ALL,
    DIVISIONS,
};

enum pass {
    PASS_FORWARD,
    PASS_INPUT_GRADIENT,
    PASS_WEIGHT_GRADIENT,
    PASSES,
};

struct simai_mode {
    const char *name;
    enum division activations, weights; /* of a collective with no suffix */
    enum pass only;                     /* PASSES if all are run */
    bool needs_tensor_size;
};

struct simai_part {
    int64_t compute_ps, bytes;
    bool communicates;
    enum collective collective;
    enum division division;
};

struct simai_row {
    const char *name;
    size_t line;
    struct simai_part parts[PASSES];
    int64_t delay_ps;
    bool is_checkpoint, starts_recomputing;
};

struct simai_workload {
    const struct simai_mode *mode;
    size_t header_line;
    int64_t tensor, experts, stages, world; /* 0 if not given */
    int64_t transfer_bytes;                 /* between stages */
    struct simai_row *rows;                 /* the caller frees them */
    size_t count, capacity;
};

bool simai_recognise(const struct text *content);
bool simai_read(struct trace_builder *builder, struct text *content,
                struct simai_workload *workload);
