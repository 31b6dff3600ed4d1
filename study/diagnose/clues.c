/* Chooses the few rows of a log that stand for all of it. */
#include "study/diagnose/diagnosis.h"

#include <math.h>
#include <stdlib.h>

#include "study/validate/summary.h"

#define SMALL_WEIGHT (1.0 / 3)
/* Measured over simulated time, at the edge of what healthy clusters show. */
#define MILD_SLOWDOWN 1.15
/* About the noise between two runs of one test. */
#define EXACT_ERROR 0.05
/* A change of algorithm may make a cause a few times worse from one large size to the next. */
#define STALL_RATIO 10

double clue_weight(const struct clue *clue)
{
    return clue->large ? 1 : SMALL_WEIGHT;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct sorted_row {
    struct clue clue;
    uint64_t identity;
};

/* The largest first, and repeats side by side in order of time. */
static int by_size(const void *a, const void *b)
{
    const struct sorted_row *one = a, *other = b;
    int order = ORDER(other->clue.row->logged.size_bytes, one->clue.row->logged.size_bytes);
    order = order ? order : ORDER(one->identity, other->identity);
    return order ? order : ORDER(one->clue.measured_s, other->clue.measured_s);
}

/* Leaves one of each, and returns how many. */
static size_t merge_repeats(struct sorted_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, by_size);
    size_t distinct = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].identity == rows[first].identity) {
            end++;
        }
        rows[distinct++] = rows[(first + end - 1) / 2];
    }
    return distinct;
}

static double slowdown_of(const struct clue *clue)
{
    return clue->measured_s / clue->healthy_s;
}

/* To match a row that waited out a timeout, a search would slow some link to a crawl, and take
 * hours over it. Returns how many rows are left. */
static size_t drop_stalls(struct diagnosis *diagnosis, struct sorted_row *rows, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct clue *clue = &rows[i].clue;
        bool stalls = false;
        for (size_t k = i + 1; k < count && rows[k].clue.large && !stalls; k++) {
            const struct clue *smaller = &rows[k].clue;
            stalls = smaller->row->ranks == clue->row->ranks &&
                     smaller->row->logged.test == clue->row->logged.test &&
                     slowdown_of(clue) > STALL_RATIO * slowdown_of(smaller);
        }
        if (stalls) {
            diagnosis->stalled = clue->row;
        } else {
            rows[kept++] = rows[i];
        }
    }
    return kept;
}

static bool are_mostly_exact(const struct sorted_row *rows, size_t count)
{
    size_t exact = 0;
    for (size_t i = 0; i < count; i++) {
        exact += fabs(slowdown_of(&rows[i].clue) - 1) <= EXACT_ERROR;
    }
    return count >= 2 && 2 * exact >= count;
}

static void take(struct diagnosis *diagnosis, const struct clue *clue)
{
    for (size_t i = 0; i < diagnosis->clue_count; i++) {
        if (diagnosis->clues[i].row == clue->row) {
            return;
        }
    }
    diagnosis->clues[diagnosis->clue_count++] = *clue;
}

static void take_evenly(struct diagnosis *diagnosis, const struct sorted_row *rows, size_t count)
{
    size_t taken = MIN(count, BAND_CLUES);
    for (size_t i = 0; i < taken; i++) {
        take(diagnosis, &rows[i * count / taken].clue);
    }
}

/* One slow size among sound ones is noise, so it takes two, or else the largest. */
static bool take_probes(struct diagnosis *diagnosis, const struct sorted_row *rows, size_t count,
                        int64_t largest_bytes)
{
    for (size_t i = 0; i < count && diagnosis->clue_count < PROBES; i++) {
        const struct clue *clue = &rows[i].clue;
        double slowdown = slowdown_of(clue);
        if (diagnosis->mild ? slowdown > MILD_SLOWDOWN
                            : slowdown_falls_short(slowdown, clue->large)) {
            take(diagnosis, clue);
        }
    }
    if (diagnosis->clue_count == 1 &&
        (diagnosis->mild || diagnosis->clues[0].row->logged.size_bytes < largest_bytes)) {
        diagnosis->clue_count = 0;
    }
    diagnosis->probe_count = diagnosis->clue_count;
    return diagnosis->probe_count > 0;
}

bool clues_pick(struct diagnosis *diagnosis, const struct simulated_row *healthy)
{
    const struct logs *logs = diagnosis->logs;
    struct sorted_row *rows = arena_alloc(&diagnosis->arena, logs->count, sizeof *rows);
    if (!rows) {
        return false;
    }
    size_t count = 0, large_count = 0;
    for (size_t i = 0; i < logs->count; i++) {
        const struct measured_row *row = &logs->rows[i];
        if (healthy[i].time_s > 0) {
            rows[count++] = (struct sorted_row){{row, row->logged.time_s, healthy[i].time_s,
                                                 (double)row->logged.size_bytes >= LARGE_BYTES},
                                                row_identity(row)};
        }
    }
    count = drop_stalls(diagnosis, rows, merge_repeats(rows, count));
    while (large_count < count && rows[large_count].clue.large) {
        large_count++;
    }
    int64_t largest_bytes = count ? rows[0].clue.row->logged.size_bytes : 0;
    diagnosis->is_exact = are_mostly_exact(rows + large_count, count - large_count);
    diagnosis->mild =
        !take_probes(diagnosis, rows, large_count, largest_bytes) &&
        !take_probes(diagnosis, rows + large_count, count - large_count, largest_bytes);
    if (!diagnosis->mild || take_probes(diagnosis, rows, large_count, largest_bytes)) {
        take_evenly(diagnosis, rows, large_count);
        take_evenly(diagnosis, rows + large_count, count - large_count);
    }
    return true;
}
