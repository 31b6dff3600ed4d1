/* Fits a cause to the log, and says whether it then reproduces it. */
#include "study/diagnose/diagnosis.h"

#include <math.h>

#include "study/validate/summary.h"

#define SEARCH_STEPS 8
/* Gaps are logarithms of simulated over measured time. */
#define CLOSE_GAP 0.015
#define HOPELESS_GAP 0.2
/* About the model's own error on a large row. */
#define ALLOWED_ERROR 0.1
/* A suspect may leave at most this share of the healthy cluster's error. */
#define UNEXPLAINED_SHARE 0.5
#define MILD_UNEXPLAINED_SHARE 0.25
/* Up to this error, that of a coarse run could decide the order. */
#define CONTENDER_ERROR 0.05
/* Errors that are this close are as good as each other. */
#define EQUAL_ERROR 0.02

static double error_of(struct diagnosis *diagnosis, const struct guess *guess, size_t index,
                       enum care care)
{
    const struct clue *clue = &diagnosis->clues[index];
    return trial_time_s(diagnosis, guess, (struct setting){0}, clue->row, care) / clue->measured_s -
           1;
}

/* The first probe alone will do while the guess is far off. */
static double gap_of(struct diagnosis *diagnosis, const struct guess *guess)
{
    double sum = 0;
    size_t count = 0;
    while (count < diagnosis->probe_count && fabs(sum) < HOPELESS_GAP) {
        sum += log1p(error_of(diagnosis, guess, count++, SEARCHING));
    }
    return sum / (double)count;
}

struct attempt {
    struct guess guess;
    double log_severity, gap;
};

/* Time grows about as the severity does, once the cause binds at all. So each step is as long as
 * the gap, or twice the last if that did little, until there is an attempt on either side. */
static struct attempt fit_severity(struct diagnosis *diagnosis, const struct usual_cause *cause,
                                   uint32_t form, double log_severity)
{
    struct attempt best = {.gap = HUGE_VAL}, mild = {.gap = 0}, grave = {.gap = 0};
    double most = log(fmax(cause->most_severity, 1)), step = 0, last_gap = HUGE_VAL;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        struct attempt now = {{.arena = &diagnosis->arena},
                              .log_severity = fmin(fmax(log_severity, 0), most)};
        cause->write(&diagnosis->site, form, exp(now.log_severity), &now.guess);
        if (!now.guess.setting_count || !isfinite(now.gap = gap_of(diagnosis, &now.guess))) {
            break;
        }
        best = fabs(now.gap) < fabs(best.gap) ? now : best;
        if (fabs(now.gap) < CLOSE_GAP || now.log_severity == (now.gap < 0 ? most : 0)) {
            break;
        }
        *(now.gap < 0 ? &mild : &grave) = now;
        if (mild.gap < 0 && grave.gap > 0) {
            double share = fmin(fmax(mild.gap / (mild.gap - grave.gap), 0.2), 0.8);
            step = mild.log_severity + share * (grave.log_severity - mild.log_severity) -
                   now.log_severity;
        } else {
            step = now.gap / last_gap > 0.5 ? 2 * step : -now.gap;
        }
        last_gap = now.gap;
        log_severity = now.log_severity + step;
    }
    return best;
}

static bool decides(const struct diagnosis *diagnosis, const struct clue *clue)
{
    return clue->large == diagnosis->clues[0].large;
}

/* Gives up, with an infinite mean, once that cannot be below `to_beat`, or the deciding rows are
 * hopelessly far off. */
static void weigh(struct diagnosis *diagnosis, struct suspect *suspect, enum care care,
                  double to_beat)
{
    double weight = 0, mean = 0, slack = 0;
    for (size_t i = 0; i < diagnosis->clue_count; i++) {
        weight += clue_weight(&diagnosis->clues[i]);
        slack += decides(diagnosis, &diagnosis->clues[i]) ? HOPELESS_GAP : 0;
    }
    for (size_t i = 0; i < diagnosis->clue_count && mean < to_beat && slack > 0; i++) {
        const struct clue *clue = &diagnosis->clues[i];
        suspect->errors[i] = error_of(diagnosis, &suspect->guess, i, SEARCHING);
        if (care == JUDGING && fabs(suspect->errors[i]) > EQUAL_ERROR) {
            suspect->errors[i] = error_of(diagnosis, &suspect->guess, i, JUDGING);
        }
        mean += fabs(suspect->errors[i]) * clue_weight(clue) / weight;
        slack -= decides(diagnosis, clue) ? fabs(suspect->errors[i]) : 0;
    }
    suspect->mean_error_share = mean < to_beat && slack > 0 ? mean : HUGE_VAL;
}

/* The probes have noise of their own, which must not decide among suspects that are much alike. So
 * the severity takes one more step, towards all the deciding rows. */
static void polish(struct diagnosis *diagnosis, struct suspect *best, uint32_t form,
                   double log_severity)
{
    double gaps[MAX_CLUES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < diagnosis->clue_count; i++) {
        if (decides(diagnosis, &diagnosis->clues[i])) {
            gaps[count++] = log1p(best->errors[i]);
        }
    }
    struct suspect other = {
        best->cause, {.arena = &diagnosis->arena}, .mean_error_share = HUGE_VAL};
    best->cause->write(&diagnosis->site, form,
                       exp(fmax(log_severity - sort_for_median(gaps, count), 0)), &other.guess);
    weigh(diagnosis, &other, SEARCHING, best->mean_error_share);
    *best = other.mean_error_share < best->mean_error_share ? other : *best;
}

struct suspect search_cause(struct diagnosis *diagnosis, const struct usual_cause *cause)
{
    const struct clue *worst = &diagnosis->clues[0];
    double log_severity = log(worst->measured_s / worst->healthy_s);
    struct suspect best = {cause, .mean_error_share = HUGE_VAL};
    uint32_t best_form = 0;
    double best_log_severity = 0;
    bool applies = (!cause->in_network || diagnosis->site.uses_network) &&
                   (cause->can_be_mild || !diagnosis->mild || diagnosis->is_exact);
    for (uint32_t form = 0;
         applies && form < cause->form_count && best.mean_error_share > EQUAL_ERROR; form++) {
        diagnosis->share_done = (double)form / cause->form_count;
        struct attempt attempt = fit_severity(diagnosis, cause, form, log_severity);
        struct suspect suspect = {cause, attempt.guess, .mean_error_share = HUGE_VAL};
        if (fabs(attempt.gap) < HOPELESS_GAP) {
            log_severity = attempt.log_severity;
            weigh(diagnosis, &suspect, SEARCHING, best.mean_error_share);
        }
        if (!best.guess.setting_count || suspect.mean_error_share < best.mean_error_share) {
            best = suspect;
            best_form = form;
            best_log_severity = attempt.log_severity;
        }
    }
    if (isfinite(best.mean_error_share) && cause->most_severity > 0) {
        polish(diagnosis, &best, best_form, best_log_severity);
    }
    if (best.mean_error_share < CONTENDER_ERROR) {
        weigh(diagnosis, &best, JUDGING, HUGE_VAL);
    }
    return best;
}

/* The rows that fall short decide, with those of like size: small ones are often off for reasons
 * of their own. But a suspect for small rows must not take the large ones further off. */
bool suspect_reproduces(const struct diagnosis *diagnosis, const struct suspect *suspect)
{
    struct {
        double count, healthy, suspect;
    } sums[2] = {0}, *large = &sums[true], *deciding = &sums[diagnosis->clues[0].large];
    for (size_t i = 0; i < diagnosis->clue_count; i++) {
        const struct clue *clue = &diagnosis->clues[i];
        sums[clue->large].count++;
        sums[clue->large].healthy += fabs(clue->healthy_s / clue->measured_s - 1);
        sums[clue->large].suspect += fabs(suspect->errors[i]);
    }
    double unexplained = diagnosis->mild ? MILD_UNEXPLAINED_SHARE : UNEXPLAINED_SHARE;
    return isfinite(suspect->mean_error_share) &&
           large->suspect <= large->healthy + EQUAL_ERROR * large->count &&
           deciding->suspect <=
               fmin(ALLOWED_ERROR * deciding->count, unexplained * deciding->healthy);
}

bool suspects_alike(const struct diagnosis *diagnosis, const struct suspect *one,
                    const struct suspect *other)
{
    for (size_t i = 0; i < diagnosis->clue_count; i++) {
        double lead = fabs(fabs(one->errors[i]) - fabs(other->errors[i]));
        if (lead * clue_weight(&diagnosis->clues[i]) > ALLOWED_ERROR) {
            return false;
        }
    }
    return true;
}
