/* Reads what nccl-tests prints, old or new, among launchers' labels and libraries' chatter. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/warnings.h"

#define NCCL_LOG_MAX_ROWS 10000

/* One size of one test, out of place. */
struct nccl_row {
    size_t line;
    const char *test; /* such as "all_reduce"; NULL where the log does not say */
    int64_t size_bytes;
    int64_t root; /* -1 without one */
    double time_s;
    double algbw_Bps, busbw_Bps;     /* as printed, to 0.01 GB/s */
    uint32_t rank_count, host_count; /* of the devices listed above it; 0 if there are none */
};

/* A zeroed one is empty. */
struct nccl_log {
    struct nccl_row *rows; /* those above 0 bytes */
    size_t count, capacity;
    struct arena arena;
};

/* Cuts `content` up. Refuses a log with no rows, and warns of a row that it cannot use. The log is
 * freed by the caller whatever is returned. */
bool nccl_log_read(struct text *content, const char *path, struct nccl_log *log,
                   struct warnings *warnings, struct error *error);
void nccl_log_free(struct nccl_log *log);
