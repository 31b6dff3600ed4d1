#include "study/calibrate/least_squares.h"

#include <cminpack.h>
#include <math.h>
#include <stdlib.h>

/* An error of this share adds about 2 to the loss. */
#define NOISE_SHARE 0.03
/* Errors count by their square up to these and then by their size, so that a spike in a log does
 * not drag the rows around it. */
#define LOGGED_KNEE_SHARE 0.01
#define GUESSED_KNEE_SHARE 0.05
/* A constant is determined if, over its spread, it moves the rows by this much in a way that no
 * earlier one can. */
#define LEAST_EFFECT_SHARE 0.05
/* What a constant must take off the loss to be changed, as in Akaike's criterion. */
#define PRICE_OF_A_CONSTANT 2.0
/* Proxies that are busy for this much of a row's time set it. */
#define POSTING_SHARE 0.9

/* The error is a share of the longer time, so a row that is many times off counts little: something
 * delayed it, or NCCL chose otherwise there. */
double row_loss(const struct linear_row *row, double time_s)
{
    if (row->aim_s == 0) {
        return 0;
    }
    double knee = row->is_guessed ? GUESSED_KNEE_SHARE : LOGGED_KNEE_SHARE;
    double error = (time_s - row->aim_s) / fmax(time_s, row->aim_s);
    return row->weight * 2 * (hypot(knee, error) - knee) / NOISE_SHARE;
}

/* The solver's variable: how many spreads a cost is from the scenario's. */
static double spreads_from(const struct costs *scenario, size_t index, double cost)
{
    double seed = constant_seed(&constants[index], scenario->of[index]);
    return log((cost + seed) / (scenario->of[index] + seed)) / constants[index].spread;
}

static double cost_at(const struct linear_model *model, size_t index, double spreads)
{
    double start = model->scenario.of[index], seed = constant_seed(&constants[index], start);
    double factor = exp(fmin(spreads * constants[index].spread, 20));
    double cost = (start + seed) * factor - seed;
    /* A rate costs nothing until it binds, so its slope says little about what lies far above. */
    if (constants[index].measure != MEASURE_LATENCY) {
        double most =
            (model->anchor.of[index] + seed) * exp(model->reach * constants[index].spread);
        cost = fmin(cost, most - seed);
    }
    return fmax(cost, model->least.of[index]);
}

double change_loss(const struct costs *scenario, const struct costs *costs)
{
    double loss = 0;
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        loss += pow(spreads_from(scenario, i, costs->of[i]), 2) +
                (costs->of[i] != scenario->of[i] ? PRICE_OF_A_CONSTANT : 0);
    }
    return loss;
}

static double linear_s(const struct linear_model *model, const struct linear_row *row,
                       const struct costs *costs)
{
    double time_s = row->simulated_s;
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        time_s += row->slopes.of[i] * (costs->of[i] - model->anchor.of[i]);
    }
    return fmax(time_s, 0.01 * row->simulated_s);
}

static bool is_posting(const struct linear_row *row, const struct costs *costs, double time_s)
{
    return row->posts * costs->of[POST] > POSTING_SHARE * time_s;
}

void linear_row_move(const struct linear_model *model, struct linear_row *row,
                     const struct costs *costs, double time_s)
{
    row->is_posting = is_posting(row, costs, time_s);
    row->posts = row->is_posting ? time_s / costs->of[POST] : row->posts;
    row->simulated_s = row->is_posting ? fmin(linear_s(model, row, costs), time_s) : time_s;
}

/* Broyden's update. A latency's slope is a count of hops, which seldom changes, so the rates that
 * act on the row take most of the surprise. */
void linear_row_learn(const struct linear_model *model, struct linear_row *row,
                      const struct costs *costs, double time_s)
{
    if (is_posting(row, costs, time_s)) {
        return;
    }
    double weights[CONSTANT_COUNT], total = 0, surprise_s = time_s - row->simulated_s;
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        double step = costs->of[i] - model->anchor.of[i];
        double moved_s = row->slopes.of[i] * step;
        double spreads = spreads_from(&model->scenario, i, costs->of[i]) -
                         spreads_from(&model->scenario, i, model->anchor.of[i]);
        surprise_s -= moved_s;
        weights[i] = constants[i].measure == MEASURE_LATENCY
                         ? pow(0.3 * moved_s, 2)
                         : pow(moved_s, 2) + row->acts[i] * pow(0.05 * spreads * time_s, 2);
        total += weights[i];
    }
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        if (weights[i] > 0) {
            double step = costs->of[i] - model->anchor.of[i];
            row->slopes.of[i] = fmax(row->slopes.of[i] + surprise_s * weights[i] / total / step, 0);
        }
    }
}

/* Some of the constants, and their values. */
struct subset {
    const struct linear_model *model;
    size_t indexes[CONSTANT_COUNT], count;
    struct costs costs;
    double loss;
};

/* The solver's steps are relative, so its variables are kept well away from 0. */
#define ORIGIN 100.0

static int residuals(void *context, int residual_count, int count, const double *variables,
                     double *values, int flag)
{
    (void)residual_count;
    (void)flag;
    struct subset *subset = context;
    const struct linear_model *model = subset->model;
    subset->costs = model->scenario;
    for (int i = 0; i < count; i++) {
        size_t index = subset->indexes[i];
        *values++ = variables[i] - ORIGIN;
        subset->costs.of[index] = cost_at(model, index, variables[i] - ORIGIN);
    }
    subset->loss = change_loss(&model->scenario, &subset->costs);
    for (size_t i = 0; i < model->row_count; i++) {
        const struct linear_row *row = &model->rows[i];
        double time_s =
            fmax(linear_s(model, row, &subset->costs), row->posts * subset->costs.of[POST]);
        double loss = row_loss(row, time_s);
        *values++ = copysign(sqrt(loss), time_s - row->aim_s);
        subset->loss += loss;
    }
    return 0;
}

/* Starts from the subset's costs. Wherever the solver stops is no worse than that. */
static bool minimise(struct subset *subset)
{
    size_t count = subset->count, rows = subset->model->row_count + count;
    size_t work_size = rows * count + 5 * count + rows;
    double *values = malloc((rows + work_size) * sizeof *values);
    if (!values) {
        return false;
    }
    double variables[CONSTANT_COUNT];
    int pivots[CONSTANT_COUNT];
    for (size_t i = 0; i < count; i++) {
        size_t index = subset->indexes[i];
        variables[i] =
            ORIGIN + spreads_from(&subset->model->scenario, index, subset->costs.of[index]);
    }
    if (count) {
        lmdif1(residuals, subset, (int)rows, (int)count, variables, values, 1e-6, pivots,
               values + rows, (int)work_size);
    }
    residuals(subset, (int)rows, (int)count, variables, values, 1);
    free(values);
    return true;
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* The share by which each row moves over a constant's spread. */
static void fill_effects(const struct linear_model *model, size_t index, double *effects)
{
    double scale =
        constants[index].spread *
        (model->anchor.of[index] + constant_seed(&constants[index], model->scenario.of[index]));
    for (size_t i = 0; i < model->row_count; i++) {
        const struct linear_row *row = &model->rows[i];
        double share = row->is_posting ? (index == POST) / model->anchor.of[POST]
                                       : row->slopes.of[index] / row->simulated_s;
        effects[i] = row->is_guessed ? 0 : scale * share;
    }
}

/* A limit that was raised has little slope left, which says nothing of what it would do if put
 * back. */
static bool is_held(const struct linear_model *model, size_t index)
{
    return model->anchor.of[index] < model->scenario.of[index] &&
           constants[index].measure != MEASURE_LATENCY;
}

/* Gram-Schmidt, in the constants' order. */
static bool pick_determined(struct subset *subset, struct solution *solution)
{
    size_t rows = subset->model->row_count;
    double *basis = calloc(rows * (CONSTANT_COUNT + 2), sizeof *basis);
    if (!basis) {
        return false;
    }
    double *effects = basis + rows * CONSTANT_COUNT, *others = effects + rows;
    for (size_t index = 0; index < CONSTANT_COUNT; index++) {
        double *own = basis + rows * subset->count, best_likeness = -1;
        fill_effects(subset->model, index, effects);
        fill_effects(subset->model, index, own);
        for (size_t k = 0; k < subset->count; k++) {
            double shared = dot(own, basis + rows * k, rows);
            for (size_t i = 0; i < rows; i++) {
                own[i] -= shared * basis[rows * k + i];
            }
            fill_effects(subset->model, subset->indexes[k], others);
            double likeness = dot(effects, others, rows) / sqrt(dot(others, others, rows));
            solution->alike[index] =
                likeness > best_likeness ? subset->indexes[k] : solution->alike[index];
            best_likeness = fmax(best_likeness, likeness);
        }
        double own_share = sqrt(dot(own, own, rows));
        if (own_share < LEAST_EFFECT_SHARE && !is_held(subset->model, index)) {
            bool acts = sqrt(dot(effects, effects, rows)) >= LEAST_EFFECT_SHARE;
            solution->verdicts[index] = acts ? VERDICT_CONFOUNDED : VERDICT_UNSEEN;
            continue;
        }
        for (size_t i = 0; i < rows; i++) {
            own[i] /= fmax(own_share, LEAST_EFFECT_SHARE);
        }
        solution->verdicts[index] = VERDICT_CONFIRMED;
        subset->indexes[subset->count++] = index;
    }
    free(basis);
    return true;
}

/* Drops each constant that does not earn its price, the later ones first. */
static bool minimise_sparingly(struct subset *subset)
{
    if (!minimise(subset)) {
        return false;
    }
    for (size_t place = subset->count; place-- > 0;) {
        if (is_held(subset->model, subset->indexes[place])) {
            continue;
        }
        struct subset fewer = *subset;
        fewer.count--;
        for (size_t i = place; i < fewer.count; i++) {
            fewer.indexes[i] = subset->indexes[i + 1];
        }
        if (!minimise(&fewer)) {
            return false;
        }
        *subset = fewer.loss <= subset->loss ? fewer : *subset;
    }
    return true;
}

/* The post has no slope until it sets some row's time, so it also starts from the least that would.
 * False if there is none. */
static bool start_posting(struct subset *subset)
{
    const struct linear_model *model = subset->model;
    double *post_s = &subset->costs.of[POST];
    *post_s = HUGE_VAL;
    for (const struct linear_row *row = model->rows; row < model->rows + model->row_count; row++) {
        if (row->posts > 0 && !row->is_guessed) {
            *post_s = fmin(*post_s, row->aim_s / row->posts);
        }
    }
    size_t place = 0;
    while (place < subset->count && subset->indexes[place] != POST) {
        place++;
    }
    subset->indexes[place] = POST;
    subset->count += place == subset->count;
    return *post_s < HUGE_VAL;
}

bool least_squares_solve(const struct linear_model *model, struct solution *solution)
{
    *solution = (struct solution){.costs = model->scenario};
    struct subset subset = {.model = model, .costs = model->anchor};
    if (!pick_determined(&subset, solution)) {
        return false;
    }
    struct subset posting = subset;
    posting.loss = HUGE_VAL;
    if (!minimise_sparingly(&subset) ||
        (start_posting(&posting) && !minimise_sparingly(&posting))) {
        return false;
    }
    subset = posting.loss < subset.loss - PRICE_OF_A_CONSTANT ? posting : subset;
    for (size_t i = 0; i < subset.count; i++) {
        size_t index = subset.indexes[i];
        solution->costs.of[index] = constant_round(&constants[index], subset.costs.of[index]);
        solution->verdicts[index] = VERDICT_FITTED;
    }
    solution->loss = subset.loss;
    return true;
}
