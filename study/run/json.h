/* Findings that land in a JSON object, with running out of memory noted once. */
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "base/warnings.h"
#include "workload/findings.h"

struct json_sink {
    json_t *object;
    bool *failed; /* set when memory runs out; later additions then do no harm */
};

/* Valid while `sink` is. A number that is not finite is left out. */
struct findings sink_findings(struct json_sink *sink);
/* Takes over `value`, which may be NULL from a failed allocation, and returns it borrowed. */
json_t *sink_put(const struct json_sink *sink, const char *path, json_t *value);
/* The same, at the end of a list that is made if it is missing. */
json_t *sink_append(const struct json_sink *sink, const char *path, json_t *value);
void sink_append_lines(const struct json_sink *sink, const char *path,
                       const struct warnings *lines);
/* Puts the text at `path`, and frees it. */
void sink_take_text(const struct json_sink *sink, const char *path, struct text *text);

/* A string, with '?' for the bytes of text that is not UTF-8, such as a name cut short. */
json_t *json_text(const char *text);

/* `value` if it is `whole`; else releases it and gives NULL. */
json_t *json_kept_if(bool whole, json_t *value);
