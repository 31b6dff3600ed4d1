/* The steps of a calibration: a search, and a check on rows left out of it. */
#include "study/calibrate/calibration.h"

#define MOST_ROUNDS 4
#define FOLDS 4

/* Returns how many logged rows there are. */
static size_t leave_out(struct calibration *fit, size_t fold)
{
    size_t logged = 0;
    for (size_t i = 0; i < fit->search.row_count; i++) {
        fit->search.model.rows[i].left_out =
            !fit->search.rows[i].is_between && logged++ % FOLDS == fold;
    }
    calibration_aim(fit);
    return logged;
}

/* Chooses and fits the constants again without every fourth row, in turn, and simulates those. */
static bool cross_validate(struct calibration *fit)
{
    size_t logged = leave_out(fit, 0), folds = logged > 1 ? MIN(logged, FOLDS) : 0;
    struct solution solutions[FOLDS];
    fit->search.model.reach = 1;
    for (size_t fold = 0; fold < folds; fold++) {
        leave_out(fit, fold);
        if (!least_squares_solve(&fit->search.model, &solutions[fold])) {
            return FAIL_MEMORY(fit->error);
        }
        for (size_t i = 0; i < fit->search.row_count; i++) {
            if (fit->search.model.rows[i].left_out) {
                calibration_ask(fit, &fit->search.rows[i], &solutions[fold].costs);
            }
        }
    }
    bool ok = calibration_run(fit, 1);
    for (size_t i = 0, place = 0; ok && folds && i < fit->search.row_count; i++) {
        struct fitted_row *row = &fit->search.rows[i];
        struct row_time time = {0};
        ok =
            row->is_between || calibration_time(fit, row, &solutions[place++ % FOLDS].costs, &time);
        row->left_out_s = time.time_s;
    }
    return ok;
}

json_t *study_calibrate(struct document *document, const char *const *log_paths, size_t log_count,
                        const char *op, const struct run_options *options, struct error *error)
{
    struct calibration fit = {.logs.document = document, .options = options, .error = error};
    bool done = calibration_open(&fit, log_paths, log_count, op) && calibration_take_rows(&fit) &&
                calibration_choose_habit(&fit) && calibration_search(&fit, MOST_ROUNDS) &&
                calibration_prune(&fit) && cross_validate(&fit);
    json_t *result = done || fit.interrupted ? calibration_result(&fit) : NULL;
    calibration_close(&fit);
    return result;
}
