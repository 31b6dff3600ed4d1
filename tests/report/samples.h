/* Small made-up results that between them hold the fields that a report draws. */
#pragma once

#include "report/report.h"

/* JSON with ' for ". Each of these is the caller's to release. */
json_t *parse_quoted(const char *text);
json_t *sample_run(void);
json_t *sample_sweep(void);
json_t *sample_validation(void);

/* Ends the test on a failure. The caller frees the result. */
struct text text_report(const json_t *object, enum report_kind kind);
struct report_files page_files(const json_t *object);
/* "" if there is no such file. */
const char *file_named(const struct report_files *files, const char *name);
size_t count_occurrences(const char *text, const char *part);
