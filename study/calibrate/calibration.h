/* A calibration under way, as the files of this folder share it. */
#pragma once

#include "study/calibrate/calibrate.h"
#include "study/calibrate/least_squares.h"
#include "study/validate/logs.h"

/* What a search may simulate before it settles for less. It is work and not time, so that the
 * same logs always give the same fit. */
#define BUDGET_HOPS 7e8
/* A row that takes more is simulated as seldom as will do. */
#define DEAR_ROW_HOPS 1.5e6
/* One that takes less may be simulated for every question. */
#define CHEAP_ROW_HOPS 6e6
#define PROTOCOL_KEY "node.nccl.protocol"

struct row_time {
    double time_s; /* 0 if the run did not complete */
    bool crosses_network;
    struct label choice; /* NCCL's algorithm, protocol, channels and handshake */
    double error_share;  /* that the run states */
    double work_hops;
};

/* A fit takes hundreds of runs, so they are coarser than `weft validate` makes them. */
enum grain {
    GRAIN_COARSE,
    GRAIN_FINER, /* where a coarse run states a large error */
    GRAIN_TRAINS,
};

struct fitted_row {
    const struct measured_row *measured;
    bool is_between; /* the log skips this size, and has no time for it */
    enum grain grain;
    double scale; /* corrects its times in trains to fluid's; else, or if that is too dear, 1 */
    double before_s;
    struct row_time best, trial;
    double left_out_s; /* as predicted by a fit without it; 0 if there is none */
};

/* A setting under which NCCL chooses otherwise. */
struct habit {
    struct setting setting;
    const char *usual;   /* the value that it replaces */
    const char *shunned; /* in the account of a choice that it would change */
    const char *warning;
};

struct search {
    struct fitted_row *rows;
    size_t row_count;
    struct linear_model model; /* its rows match those */
    struct solution best;
    double best_loss;          /* HUGE_VAL until the rows have been timed at `best` */
    size_t nic;                /* NIC_RATE or NIC_EFFICIENCY; the other is left alone */
    const struct habit *habit; /* NULL for none */
    double budget_hops;        /* of `work_hops` */
};

struct calibration {
    struct logs logs;
    const struct run_options *options;
    struct error *error;
    struct search search;
    bool takes_nic_rate;     /* no file states the links' own */
    bool is_protocol_forced; /* by the scenario */
    double work_hops;        /* simulated so far */
    struct memo {
        struct map indexes; /* by a hash of the row and the settings */
        struct memo_entry *entries;
        size_t count, capacity;
        size_t run_count; /* the rest have only been asked for */
        bool failed;
    } memo;
    double share_done;
    bool interrupted;
};

static inline bool calibration_may_fit(const struct calibration *fit, size_t index)
{
    return index > NIC_EFFICIENCY || index == fit->search.nic;
}

/* All that return a bool are false for an error, and once `interrupted` is set. */

/* rows.c */

/* Reads the logs, and the scenario's costs into the model. */
bool calibration_open(struct calibration *fit, const char *const *paths, size_t count,
                      const char *op);
/* Simulates the logs as the scenario has them, which gives `rows`. */
bool calibration_take_rows(struct calibration *fit);
/* Measures each `scale` again, at other costs. */
bool calibration_rescale(struct calibration *fit, const struct costs *costs);
/* Sets the time that each row of the model aims at, as if the logs lacked those `left_out`. */
void calibration_aim(struct calibration *fit);
/* The largest logged row; NULL if there is none. */
const struct fitted_row *calibration_largest(const struct calibration *fit, bool on_network);
void calibration_close(struct calibration *fit);

/* simulate.c */

/* It points into itself, and has room for the habit and the grain's keys. */
struct cost_settings {
    struct setting items[CONSTANT_COUNT + 3];
    size_t count;
    struct label values[CONSTANT_COUNT];
};

/* One for each cost that is not the scenario's. */
void calibration_settings(const struct calibration *fit, const struct costs *costs,
                          struct cost_settings *settings);

/* Queues a run, unless it has been made. Those queued together share the workers. */
void calibration_ask(struct calibration *fit, const struct fitted_row *row,
                     const struct costs *costs);
/* Makes the queued runs, which take a `part` of what is left of the progress bar. */
bool calibration_run(struct calibration *fit, double part);
/* Makes the run if need be. Costs that the scenario cannot take, such as a rate too high for its
 * buffers, give no time. */
bool calibration_time(struct calibration *fit, const struct fitted_row *row,
                      const struct costs *costs, struct row_time *time);
bool constant_acts_on(const struct constant *constant, const struct row_time *time);

/* slopes.c: simulates a change in each cost around the best so far. */
bool calibration_measure_slopes(struct calibration *fit);

/* search.c */

/* Times the rows at `best`, and goes on from there to a lower `best_loss`. */
bool calibration_search(struct calibration *fit, int rounds);
/* Puts back each cost that does not earn its place. */
bool calibration_prune(struct calibration *fit);

/* habits.c: leaves the search under the habit that suits the rows, if any does. */
bool calibration_choose_habit(struct calibration *fit);

/* result.c: NULL for an error. */
json_t *calibration_result(struct calibration *fit);
