/* Simulations are dear, so the solver works on a linear model of the rows. Each round measures the
 * model's slopes at the best costs so far, solves it, and keeps the answer if simulation agrees
 * that it is better. Every such trial also corrects the slopes. */
#include "study/calibrate/calibration.h"

#include <math.h>
#include <string.h>

#define TRIALS_A_ROUND 5
/* A large row that is off by more, as a logarithm, puts the NIC's rate in doubt. */
#define FAR_OFF 0.15
#define TREE_FAR_OFF 0.5 /* a tree has limits of its own */
#define MOST_APPROACHES 5

static void keep_trial(struct calibration *fit, const struct solution *solution, double loss)
{
    fit->search.best = *solution;
    fit->search.best_loss = loss;
    for (size_t i = 0; i < fit->search.row_count; i++) {
        struct fitted_row *row = &fit->search.rows[i];
        if (strcmp(row->trial.choice.text, row->best.choice.text) != 0) {
            fit->search.model.rows[i].posts = 0;
        }
        row->best = row->trial;
        linear_row_move(&fit->search.model, &fit->search.model.rows[i], &solution->costs,
                        row->best.time_s);
    }
    fit->search.model.anchor = solution->costs;
}

/* Simulates the rows, and makes the solution the best if it is. */
static bool try_solution(struct calibration *fit, const struct solution *solution)
{
    double loss = change_loss(&fit->search.model.scenario, &solution->costs);
    for (size_t i = 0; i < fit->search.row_count; i++) {
        calibration_ask(fit, &fit->search.rows[i], &solution->costs);
    }
    if (!calibration_run(fit, 0.03)) {
        return false;
    }
    for (size_t i = 0; i < fit->search.row_count; i++) {
        struct fitted_row *row = &fit->search.rows[i];
        struct linear_row *linear = &fit->search.model.rows[i];
        if (!calibration_time(fit, row, &solution->costs, &row->trial)) {
            return false;
        }
        if (row->trial.time_s == 0) {
            return true;
        }
        if (fit->search.best_loss < HUGE_VAL &&
            strcmp(row->trial.choice.text, row->best.choice.text) == 0) {
            linear_row_learn(&fit->search.model, linear, &solution->costs, row->trial.time_s);
        }
        loss += row_loss(linear, row->trial.time_s);
    }
    if (loss < fit->search.best_loss) {
        keep_trial(fit, solution, loss);
    }
    return true;
}

/* NCCL chooses by the NIC's rate, and a rate that is far off may not even bind, so slopes taken
 * there mislead. The largest row first brings it near, by its slowdown alone. A rate that is near
 * already is kept, with NCCL's choices, and the efficiency is fitted in its place. */
static bool approach_nic_rate(struct calibration *fit, struct solution *start)
{
    const struct fitted_row *largest = calibration_largest(fit, true);
    if (fit->search.nic == NIC_RATE) {
        return calibration_rescale(fit, &start->costs); /* for the rows that have joined since */
    }
    if (!fit->takes_nic_rate || !largest ||
        (double)largest->measured->logged.size_bytes < LARGE_BYTES) {
        return true;
    }
    struct costs costs = start->costs;
    costs.of[NIC_EFFICIENCY] = fit->search.model.scenario.of[NIC_EFFICIENCY];
    int step = 0;
    for (;; step++) {
        struct row_time time;
        if (!calibration_time(fit, largest, &costs, &time)) {
            return false;
        }
        if (time.time_s == 0 || step > MOST_APPROACHES) {
            return true;
        }
        double slowdown = largest->measured->logged.time_s / time.time_s;
        bool excuses = step == 0 && slowdown > 1 && strstr(time.choice.text, " Tree, ");
        if (fabs(log(slowdown)) <= (excuses ? TREE_FAR_OFF : FAR_OFF)) {
            break;
        }
        costs.of[NIC_RATE] = constant_round(&constants[NIC_RATE], costs.of[NIC_RATE] * slowdown);
    }
    if (step == 0) {
        return true;
    }
    /* Only such a gap shows the links to be faster than the scenario says. */
    fit->search.model.least.of[NIC_RATE] *=
        costs.of[NIC_RATE] > fit->search.model.scenario.of[NIC_RATE];
    fit->search.nic = NIC_RATE;
    start->costs = costs;
    start->verdicts[NIC_RATE] = VERDICT_FITTED;
    /* How far trains are from fluid depends on what holds the flows up. */
    return calibration_rescale(fit, &costs);
}

/* What the rows determine is known better from newer slopes, even if no cost then moves. */
static void take_verdicts(struct calibration *fit, const struct solution *solution)
{
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        enum verdict verdict = solution->verdicts[i];
        bool moved = fit->search.best.costs.of[i] != fit->search.model.scenario.of[i];
        fit->search.best.verdicts[i] = moved                       ? VERDICT_FITTED
                                       : verdict == VERDICT_FITTED ? VERDICT_CONFIRMED
                                                                   : verdict;
        fit->search.best.alike[i] = solution->alike[i];
    }
}

static bool can_afford(const struct calibration *fit, double hops)
{
    return fit->work_hops + hops <= fit->search.budget_hops;
}

/* Of simulating every row once. */
static double pass_hops(const struct calibration *fit)
{
    double hops = 0;
    for (size_t i = 0; i < fit->search.row_count; i++) {
        hops += fit->search.rows[i].best.work_hops;
    }
    return hops;
}

static bool gained_since(const struct calibration *fit, double loss)
{
    return fit->search.best_loss < 0.97 * loss - 0.5;
}

static bool run_round(struct calibration *fit)
{
    if (!calibration_measure_slopes(fit)) {
        return false;
    }
    double first_loss = fit->search.best_loss;
    fit->search.model.reach = 2;
    for (int trial = 0; trial < TRIALS_A_ROUND; trial++) {
        struct solution solution;
        if (!least_squares_solve(&fit->search.model, &solution)) {
            return FAIL_MEMORY(fit->error);
        }
        double loss = fit->search.best_loss;
        bool promises = solution.loss < 0.98 * loss - 0.5;
        if (promises && !try_solution(fit, &solution)) {
            return false;
        }
        take_verdicts(fit, &solution);
        if (!promises || (gained_since(fit, first_loss) && !can_afford(fit, pass_hops(fit)))) {
            break;
        }
        fit->search.model.reach /= fit->search.best_loss < loss ? 1 : 2;
    }
    return true;
}

static bool run_rounds(struct calibration *fit, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        double loss = fit->search.best_loss, hops = fit->work_hops;
        if (!run_round(fit)) {
            return false;
        }
        if (!gained_since(fit, loss) || !can_afford(fit, fit->work_hops - hops)) {
            break;
        }
    }
    return true;
}

/* The slopes can credit a cost with what another did, so each must earn its place in simulation. */
bool calibration_prune(struct calibration *fit)
{
    for (size_t i = CONSTANT_COUNT;
         i-- > 0 && fit->search.best_loss < HUGE_VAL && can_afford(fit, pass_hops(fit));) {
        struct solution solution = fit->search.best;
        solution.costs.of[i] = fit->search.model.scenario.of[i];
        solution.verdicts[i] = VERDICT_CONFIRMED;
        if (solution.costs.of[i] != fit->search.best.costs.of[i] && !try_solution(fit, &solution)) {
            return false;
        }
    }
    return true;
}

bool calibration_search(struct calibration *fit, int rounds)
{
    struct solution start = fit->search.best;
    fit->search.best_loss = HUGE_VAL;
    fit->search.budget_hops = fit->work_hops + BUDGET_HOPS;
    return approach_nic_rate(fit, &start) && try_solution(fit, &start) &&
           (fit->search.best_loss == HUGE_VAL || run_rounds(fit, rounds));
}
