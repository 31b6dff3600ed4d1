/* A log does not say how NCCL chose, and the costs of one protocol would mimic another badly. So
 * each likely habit gets a search of its own on the rows that are cheap, and the best goes on. */
#include "study/calibrate/calibration.h"

#include <math.h>
#include <string.h>

/* A habit is a larger claim than a constant, and must take this much off the loss. */
#define PRICE_OF_A_HABIT 4.0
#define CONTEST_ROUNDS 2

static const struct habit habits[] = {
    {{"node.nccl.nic_behind_cpu", "true"},
     "false",
     ", LL128",
     "choosing as it does where a NIC is behind the CPU; `nvidia-smi topo -m` shows whether it is"},
    {{PROTOCOL_KEY, "simple"},
     "auto",
     ", LL",
     "held to its Simple protocol, as some network plug-ins hold it; if that is not meant, look "
     "for NCCL_PROTO in the job's environment"},
};

/* Past a row that is far too dear, a cheap one is a ring, which another habit may make a tree. */
static bool is_cheap(const struct search *all, const struct fitted_row *row)
{
    for (const struct fitted_row *other = all->rows; other < all->rows + all->row_count; other++) {
        if (other->best.work_hops > 2 * CHEAP_ROW_HOPS &&
            other->measured->logged.size_bytes < row->measured->logged.size_bytes) {
            return false;
        }
    }
    return row->best.work_hops <= CHEAP_ROW_HOPS;
}

static bool would_matter(const struct search *all, const struct habit *habit)
{
    for (const struct fitted_row *row = all->rows; row < all->rows + all->row_count; row++) {
        const char *choice = row->best.choice.text;
        if (row->best.crosses_network && strstr(choice, TUNED) && strstr(choice, habit->shunned) &&
            is_cheap(all, row)) {
            return true;
        }
    }
    return false;
}

/* Puts a copy of `all` that has only its cheap rows in the place of the search under way. */
static bool take_cheap_rows(struct calibration *fit, const struct search *all)
{
    struct search cheap = *all;
    cheap.rows = arena_copy(&fit->logs.arena, all->rows, all->row_count, sizeof *all->rows);
    cheap.model.rows =
        arena_copy(&fit->logs.arena, all->model.rows, all->row_count, sizeof *all->model.rows);
    if (!cheap.rows || !cheap.model.rows) {
        return FAIL_MEMORY(fit->error);
    }
    cheap.row_count = 0;
    for (size_t i = 0; i < all->row_count; i++) {
        if (is_cheap(all, &all->rows[i])) {
            cheap.model.rows[cheap.row_count] = all->model.rows[i];
            cheap.rows[cheap.row_count++] = all->rows[i];
        }
    }
    cheap.model.row_count = cheap.row_count;
    fit->search = cheap;
    return true;
}

static void forget_times(struct search *search)
{
    for (size_t i = 0; i < search->row_count; i++) {
        search->rows[i].best.time_s = 0;
    }
}

/* What the winner knows of its rows is kept. The others have yet to be timed at its costs. */
static void go_on_with(struct calibration *fit, const struct search *winner, struct search *all)
{
    forget_times(all);
    for (size_t i = 0, place = 0; i < all->row_count && place < winner->row_count; i++) {
        if (all->rows[i].measured == winner->rows[place].measured) {
            all->model.rows[i] = winner->model.rows[place];
            all->rows[i] = winner->rows[place++];
        }
    }
    fit->search = *winner;
    fit->search.rows = all->rows;
    fit->search.model.rows = all->model.rows;
    fit->search.row_count = fit->search.model.row_count = all->row_count;
}

static double priced_loss(const struct search *search)
{
    return search->best_loss + (search->habit ? PRICE_OF_A_HABIT : 0);
}

bool calibration_choose_habit(struct calibration *fit)
{
    struct search all = fit->search;
    const struct habit *rivals[COUNT_OF(habits) + 1] = {NULL};
    size_t count = 1;
    for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++) {
        rivals[count] = habit;
        count += !fit->is_protocol_forced && would_matter(&all, habit);
    }
    struct search winner = all;
    bool ok = true;
    for (size_t i = 0; ok && count > 1 && i < count && winner.best_loss > PRICE_OF_A_HABIT; i++) {
        ok = take_cheap_rows(fit, &all);
        if (ok) {
            fit->search.habit = rivals[i];
            forget_times(&fit->search);
            ok = calibration_search(fit, CONTEST_ROUNDS);
            winner = priced_loss(&fit->search) < priced_loss(&winner) ? fit->search : winner;
        }
    }
    fit->search = all;
    if (winner.best_loss < HUGE_VAL) {
        go_on_with(fit, &winner, &all);
    }
    return ok;
}
