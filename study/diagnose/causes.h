/* The usual causes of a slow nccl-tests log, each as the keys that would put it into a scenario. */
#pragma once

#include <jansson.h>

#include "study/explain/candidates.h"

#define GUESS_MAX_SETTINGS 5
#define CAUSE_COUNT 10

/* The healthy cluster, as the log's worst row met it. */
struct site {
    const struct scenario *scenario;
    const struct fabric *fabric;
    struct site_node {
        uint32_t first_rank, rank_count;
    } * nodes; /* those that the row ran on */
    uint32_t node_count;
    bool uses_network;
    uint32_t trunk_port; /* the row's busiest between two switches; NO_INDEX if it used none */
};

/* A cause in one form and at one severity. */
struct guess {
    struct setting settings[GUESS_MAX_SETTINGS];
    size_t setting_count;
    const char *text;
    struct arena *arena; /* given by the caller */
    bool failed;         /* memory ran out */
};

struct usual_cause {
    const char *name, *title;
    /* Leaves `guess` without settings if the form cannot apply to the site. The severity is the
     * factor by which something is slower than it should be. */
    void (*write)(const struct site *site, uint32_t form, double severity, struct guess *guess);
    uint32_t form_count;
    double most_severity; /* 0 if it has none to search for */
    bool in_network;
    bool can_be_mild; /* and yet be told from the model's own error, by the sizes that it hits */
    /* A look at the real cluster that settles it, and what that shows if this is the cause. A
     * check that starts with a flag is for mpirun. */
    const char *check, *sign;
};

extern const struct usual_cause usual_causes[CAUSE_COUNT];

/* NULL if memory runs out. */
json_t *cause_check(const struct site *site, const struct usual_cause *cause);
