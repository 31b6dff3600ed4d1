/* A diagnosis under way, as the files of this folder share it. */
#pragma once

#include "base/containers/map.h"
#include "study/diagnose/causes.h"
#include "study/validate/logs.h"

/* A usual log has no more distinct rows than this from LARGE_BYTES up. */
#define BAND_CLUES 8
#define PROBES 2
#define MAX_CLUES (2 * BAND_CLUES + PROBES)

/* A search takes hundreds of runs, so they are coarse. */
enum care {
    SEARCHING,
    JUDGING, /* a run that states a large error is made again, as the scenario asks */
};

/* A row that suspects are held against. */
struct clue {
    const struct measured_row *row;
    double measured_s; /* the median, if the log repeats the row */
    double healthy_s;
    bool large;
};

struct suspect {
    const struct usual_cause *cause;
    struct guess guess;       /* has no settings if no form of the cause could be simulated */
    double errors[MAX_CLUES]; /* simulated over measured time, less 1 */
    double mean_error_share;  /* over all clues; infinite if it came nowhere near */
};

struct diagnosis {
    const struct logs *logs;
    struct run_options options;
    struct clue clues[MAX_CLUES]; /* the probes come first */
    size_t clue_count;
    size_t probe_count; /* the largest rows that fall short, to which a severity is fitted */
    bool mild;          /* none falls short, but the probes come near it */
    /* The scenario has the small rows right, which are the hardest. So a mild gap on the large ones
     * is not the model's own error. */
    bool is_exact;
    const struct measured_row *stalled; /* one that no steady cause could give, and is no clue */
    struct site site;

    struct map known; /* from a run's hash to its index in `runs` */
    struct simulated_row *runs;
    size_t run_count, run_capacity;
    double share_done;
    /* After either, nothing more is simulated. */
    bool interrupted, failed;
    struct error *error;
    struct arena arena;
};

/* clues.c */

/* Picks none if the log looks healthy. False if memory runs out. */
bool clues_pick(struct diagnosis *diagnosis, const struct simulated_row *healthy);
/* A small row counts for less, as the model's own error is larger there. */
double clue_weight(const struct clue *clue);

/* trial.c */

/* A progress callback for a diagnosis, which tells its `share_done` and ignores the argument. */
bool trial_keep_going(void *diagnosis, double share_done);
void trials_free(struct diagnosis *diagnosis);
/* Fills the site, which points into `study`. Release that with logs_release() in any case. */
bool trial_survey(struct diagnosis *diagnosis, struct study *study);
/* The row's time with the guess in place, and `extra` too if it has a key. Infinite if the scenario
 * refuses them or the run does not complete. */
double trial_time_s(struct diagnosis *diagnosis, const struct guess *guess, struct setting extra,
                    const struct measured_row *row, enum care care);

/* search.c */

/* The form and severity of the cause that come closest. Takes `share_done` from 0 towards 1. */
struct suspect search_cause(struct diagnosis *diagnosis, const struct usual_cause *cause);
bool suspect_reproduces(const struct diagnosis *diagnosis, const struct suspect *suspect);
/* Whether no clue favours either by more than the model's own error. */
bool suspects_alike(const struct diagnosis *diagnosis, const struct suspect *one,
                    const struct suspect *other);

/* next_test.c: adds "next_test", for suspects that are in order. */
void next_test_add(struct diagnosis *diagnosis, const struct suspect *suspects, size_t count,
                   const struct json_sink *out);
