/* Things worth telling the user that do not stop a run. A zeroed list is empty. */
#pragma once

#include "base/map.h"

struct warnings {
    char **lines;
    size_t count, capacity;
    struct map seen; /* from a line's hash to its index */
    bool failed;     /* memory ran out, and one was lost */
};

/* A line that the list already holds is not added again. */
PRINTF_LIKE(2) void warn(struct warnings *warnings, const char *format, ...);
void warnings_free(struct warnings *warnings);
