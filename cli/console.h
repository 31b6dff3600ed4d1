/* What a command prints, and the code with which it exits. */
#pragma once

#include "report/report.h"

#include <stdio.h>

enum exit_code {
    EXIT_COMPLETED = 0,
    EXIT_ENDED_EARLY = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_CANNOT_GO_ON = 3,
};

enum output_format {
    OUTPUT_TABLE,
    OUTPUT_JSON,
    OUTPUT_CSV,
    OUTPUT_NCCL_TESTS,
};

/* Prints the error on standard error, and returns the exit code for it. */
int console_fail(const struct error *error);

/* A line on standard error. Control characters, which a user's text may hold, are replaced. */
PRINTF_LIKE(1) void console_note(const char *format, ...);

/* Prints the object's "warnings", and those of its points, each kind once. */
void console_warnings(const json_t *object);

/* These write to standard output, and fail if it does not take every byte. */
bool console_text(const struct text *text, struct error *error);
bool console_object(const json_t *object, enum report_kind kind, enum output_format format,
                    struct error *error);
