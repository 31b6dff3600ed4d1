/* Runs the weft binary, or a shell line around it, as a user would.
 *
 * Commands run in a scratch folder, with weft first on the PATH. What these functions return lasts
 * until the test program ends, when the folder is removed as well. */
#pragma once

#include "base/common.h"

#include <jansson.h>

struct outcome {
    int code; /* 128 plus the signal, if one ended it */
    const char *out, *err;
    json_t *json; /* standard output, if that is JSON */
};

/* Runs a line in sh, with `input` (or nothing, for NULL) on its standard input. */
PRINTF_LIKE(2) struct outcome shell(const char *input, const char *format, ...);

/* A shell command, with its semicolon, that leaves weft 200 to 220 MB of address space beyond what
 * its libraries map. It is "" under a sanitizer, which cannot start with such a limit. */
const char *memory_cap(void);

/* `weft run - --json FLAGS`, and `weft run NAME --json FLAGS`. Both end the test unless the exit
 * code is 0. */
json_t *command_run(const char *scenario, const char *flags);
json_t *command_example(const char *name, const char *flags);

/* Fails the test unless the exit code is `code` and standard error holds `message`. */
#define CHECK_EXIT(outcome, code, message) check_exit(outcome, code, message, __FILE__, __LINE__)
bool check_exit(struct outcome outcome, int code, const char *message, const char *file,
                unsigned line);

/* The value at a path such as "points.2.result.time_s": NULL, NAN or "" if there is none. */
PRINTF_LIKE(2) json_t *json_at(const json_t *object, const char *format, ...);
PRINTF_LIKE(2) double number_at(const json_t *object, const char *format, ...);
PRINTF_LIKE(2) const char *text_at(const json_t *object, const char *format, ...);
