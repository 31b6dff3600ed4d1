/* A line on a terminal that shows how far a long run has come. Silent anywhere else. */
#pragma once

#include <stdbool.h>

struct progress {
    bool on_terminal, shown;
    double started_s, drawn_s;
    double first_share; /* done before the clock started, as when a sweep resumes */
};

struct progress progress_start(double share_done);
/* May be called often: it redraws a few times a second, and not at all for a short run. */
void progress_show(struct progress *progress, const char *what, double share_done);
void progress_clear(struct progress *progress);
