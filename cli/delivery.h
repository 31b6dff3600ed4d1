/* Where a result goes: standard output, the --out folder and the --timeline file. */
#pragma once

#include "cli/arguments.h"

/* A zeroed one prints a table. */
struct delivery {
    size_t format;
    const char *folder, *timeline;
    bool table_has_warnings;
};

/* Each prints its own errors. */

/* Reads --json, --format, --out and --timeline. */
weft_status delivery_read(const struct arguments *arguments, struct delivery *delivery);
/* Refuses, before anything runs, a place that cannot be written or that holds an input. */
weft_status delivery_prepare(const struct delivery *delivery, weft *simulation);
/* Both, around loading the scenario. */
weft_status delivery_open(const struct arguments *arguments, weft *simulation,
                          struct delivery *delivery);

/* After the library's command that gave `status`. Tries every place even if one fails, so that the
 * result is not lost, and returns the worst status. */
weft_status delivery_finish(const struct delivery *delivery, weft *simulation, weft_status status);

/* A command of the library that takes a while. */
struct long_call {
    const char *activity; /* for the progress line */
    size_t workers;
    weft_status (*call)(weft *simulation, const void *options, weft_progress progress,
                        void *context);
    const void *options;
};

/* Makes the call, which Ctrl-C interrupts, and finishes. */
weft_status delivery_supervise(const struct delivery *delivery, weft *simulation,
                               struct long_call work);
