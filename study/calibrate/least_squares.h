/* Chooses and fits constants on a linear stand-in for the simulation, which costs nothing to ask.
 */
#pragma once

#include "study/calibrate/constants.h"

/* A row's time is `simulated_s` at the anchor, and moves by `slopes` with each cost, unless its
 * proxies take longer. */
struct linear_row {
    double aim_s;    /* 0 if there is none */
    bool is_guessed; /* the aim comes from the rows around it */
    double weight;
    double simulated_s;
    struct costs slopes;
    double posts;    /* that its busiest proxy makes in turn */
    bool is_posting; /* those set its time at the anchor, so its slopes are from an earlier one */
    bool acts[CONSTANT_COUNT]; /* it may, even where its slope is 0 */
    bool left_out;
};

struct linear_model {
    struct linear_row *rows;
    size_t row_count;
    struct costs anchor;
    struct costs scenario; /* towards which the fit pulls */
    struct costs least;
    double reach; /* how many spreads from the anchor the slopes of rates are trusted */
};

enum verdict {
    VERDICT_UNSEEN,     /* no row depends on it enough */
    VERDICT_CONFOUNDED, /* others act on the rows as it does */
    VERDICT_CONFIRMED,  /* the rows determine it, and the scenario's value serves */
    VERDICT_FITTED,
};

struct solution {
    struct costs costs; /* rounded; the scenario's unless fitted */
    enum verdict verdicts[CONSTANT_COUNT];
    size_t alike[CONSTANT_COUNT]; /* of a confounded one: the constant most like it */
    double loss;                  /* as the model predicts it */
};

/* Corrects the row's slopes to agree with its simulated time at other costs. */
void linear_row_learn(const struct linear_model *model, struct linear_row *row,
                      const struct costs *costs, double time_s);

/* Moves the row to the next anchor. */
void linear_row_move(const struct linear_model *model, struct linear_row *row,
                     const struct costs *costs, double time_s);

/* False if memory runs out. */
bool least_squares_solve(const struct linear_model *model, struct solution *solution);

/* What the fit lowers is the sum of the first over the rows, and the second. */
double row_loss(const struct linear_row *row, double time_s);
double change_loss(const struct costs *scenario, const struct costs *costs);
