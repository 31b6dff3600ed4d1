/* Errors travel up as values: a function that can fail returns false or NULL and fills one. */
#pragma once

#include "base/common.h"

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,  /* the user can mend it */
    ERROR_SYSTEM, /* no memory, or a failed write */
};

struct error {
    enum error_kind kind;
    char file[512];     /* empty until someone knows it; study/ finds it from `key` */
    size_t line;        /* from 1; 0 if there is none */
    char key[256];      /* dotted path of the scenario key at fault, or empty */
    char message[1024]; /* "what is wrong; what would be right" */
};

/* Each is an expression that is false, for `return FAIL(...)`. `key` is relative to the caller's
 * own keys; the callers above it add their part with error_under(). */
#define FAIL(error, ...) (error_set(error, ERROR_INPUT, __VA_ARGS__), false)
#define FAIL_KEY(error, key, ...) (error_set_key(error, key, __VA_ARGS__), false)
#define FAIL_LINE(error, file, line, ...) (error_set_line(error, file, line, __VA_ARGS__), false)
#define FAIL_SYSTEM(error, ...) (error_set(error, ERROR_SYSTEM, __VA_ARGS__), false)
#define FAIL_MEMORY(error) (error_set_no_memory(error), false)

PRINTF_LIKE(3) void error_set(struct error *error, enum error_kind kind, const char *format, ...);
PRINTF_LIKE(3) void error_set_key(struct error *error, const char *key, const char *format, ...);
PRINTF_LIKE(4)
void error_set_line(struct error *error, const char *file, size_t line, const char *format, ...);
void error_set_no_memory(struct error *error);
/* For an errno from opening a file: true if the system ran short, and the path is not at fault. */
bool errno_is_shortage(int cause);

/* Puts a section before an input error's key: "nodes" under "fabric" is "fabric.nodes". */
PRINTF_LIKE(2) void error_under(struct error *error, const char *format, ...);

/* Room for any error_describe(). */
#define ERROR_TEXT_SIZE 2048

/* Writes "file:line: key: message", leaving out what is not known, and returns `text`. */
const char *error_describe(const struct error *error, char text[ERROR_TEXT_SIZE]);
