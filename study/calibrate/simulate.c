/* A row's simulation under trial costs. None is run twice. */
#include "study/calibrate/calibration.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/array.h"
#include "base/parallel.h"
#include "base/random.h"

/* What a run costs beside its chunks, for each port of its fabric and each transfer. */
#define SETUP_HOPS 2e4
#define PORT_HOPS 10
#define TRANSFER_HOPS 10
#define TRAINS_A_RANK 1024
/* An all-to-all holds about 700 bytes for each pair of ranks, so this is 3 GB. */
#define PAIRS_AT_ONCE ((size_t)1 << 22)
/* Of the progress bar, for a run that was not queued. */
#define LONE_RUN_PART 0.002

struct memo_entry {
    struct fitted_row row;
    struct costs costs;
    struct row_time time;
};

void calibration_settings(const struct calibration *fit, const struct costs *costs,
                          struct cost_settings *settings)
{
    settings->count = 0;
    if (fit->search.habit) {
        settings->items[settings->count++] = fit->search.habit->setting;
    }
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        if (costs->of[i] != fit->search.model.scenario.of[i]) {
            settings->values[i] = constant_text(&constants[i], costs->of[i]);
            settings->items[settings->count++] =
                (struct setting){constants[i].key, settings->values[i].text};
        }
    }
}

bool constant_acts_on(const struct constant *constant, const struct row_time *time)
{
    return strstr(time->choice.text, constant->choice) &&
           (constant->evidence != FROM_NETWORK || time->crosses_network);
}

/* Equal for two runs that differ only in costs that do not act on the row. Its choice is known
 * while the NIC's rate is that of its best time. */
static uint64_t run_identity(const struct calibration *fit, const struct fitted_row *row,
                             const struct costs *costs)
{
    bool knows_choice =
        row->best.time_s > 0 && costs->of[NIC_RATE] == fit->search.best.costs.of[NIC_RATE];
    uint64_t identity = hash_add(row_identity(row->measured), row->grain);
    identity = hash_text(identity, fit->search.habit ? fit->search.habit->setting.key : "");
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        if (costs->of[i] != fit->search.model.scenario.of[i] &&
            (!knows_choice || constant_acts_on(&constants[i], &row->best))) {
            struct label value = constant_text(&constants[i], costs->of[i]);
            identity = hash_text(hash_add(identity, i), value.text);
        }
    }
    return identity;
}

void calibration_ask(struct calibration *fit, const struct fitted_row *row,
                     const struct costs *costs)
{
    struct memo *memo = &fit->memo;
    uint64_t identity = run_identity(fit, row, costs);
    if (map_get(&memo->indexes, identity) != NO_INDEX) {
        return;
    }
    if (ARRAY_RESERVE(memo->entries, memo->capacity, memo->count + 1) &&
        map_put(&memo->indexes, identity, (uint32_t)memo->count)) {
        memo->entries[memo->count++] = (struct memo_entry){*row, *costs, .time.time_s = 0};
    } else {
        memo->failed = true;
    }
}

/* One run, on any thread. */
struct job {
    struct memo_entry *entry;
    struct parallel_worker *worker;
    struct error error;
    bool failed;
};

struct batch {
    struct calibration *fit;
    struct job *jobs;
    double first_share, span_share; /* of the progress bar */
};

static bool tell_job(void *job, double share_done)
{
    return parallel_tell(((struct job *)job)->worker, share_done);
}

static bool tell_batch(void *context, double share_done)
{
    const struct batch *batch = context;
    struct calibration *fit = batch->fit;
    fit->share_done = batch->first_share + batch->span_share * share_done;
    fit->interrupted |=
        fit->options->progress && !fit->options->progress(fit->options->context, fit->share_done);
    return !fit->interrupted;
}

static const char *const handshakes[] = {[HANDSHAKE_INLINE] = INLINE,
                                         [HANDSHAKE_EAGER] = FETCHED,
                                         [HANDSHAKE_RENDEZVOUS] = FETCHED RENDEZVOUS};

static bool inspect(void *job, struct study *study, const struct runner *runner,
                    struct error *error)
{
    (void)runner;
    (void)error;
    struct row_time *time = &((struct job *)job)->entry->time;
    const struct planned_collective *collective = study->workload->plans->comparison.collective;
    const struct schedule_facts *facts = collective ? schedule_facts(collective->schedule) : NULL;
    if (facts && facts->detail) {
        /* The space lets a constant name Tree without NVLSTree. */
        time->choice =
            label_printf(" %s%s%s", facts->detail, strstr(facts->detail, EXCHANGE) ? "" : TUNED,
                         handshakes[facts->handshake]);
    }
    time->crosses_network = study->work.network_bytes > 0;
    time->work_hops = SETUP_HOPS + PORT_HOPS * (double)port_count(study->fabric) +
                      TRANSFER_HOPS * study_transfers(study);
    return true;
}

static bool simulate(void *context, size_t index, struct parallel_worker *worker)
{
    const struct batch *batch = context;
    struct job *job = &batch->jobs[index];
    const struct fitted_row *row = &job->entry->row;
    struct cost_settings settings;
    calibration_settings(batch->fit, &job->entry->costs, &settings);
    bool is_trial = settings.count > 0;
    struct label train = exact_size(MAX(row->measured->logged.size_bytes / TRAINS_A_RANK, 1));
    settings.items[settings.count++] =
        (struct setting){"run.tolerance", row->grain == GRAIN_FINER ? "10%" : "50%"};
    settings.items[settings.count++] =
        (struct setting){"run.chunk", row->grain == GRAIN_TRAINS ? train.text : "auto"};

    job->worker = worker;
    struct variant variant = {settings.items, settings.count, tell_job, inspect, job};
    struct simulated_row simulated;
    if (!logs_simulate(&batch->fit->logs, &variant, row->measured, &simulated, &job->error)) {
        job->failed = job->error.kind != ERROR_INPUT || !is_trial;
        return !job->failed;
    }
    job->entry->time.time_s = simulated.time_s;
    job->entry->time.error_share = simulated.error_share;
    job->entry->time.work_hops += simulated.chunk_hops;
    return true;
}

/* A dear run that started last would leave the other workers idle. */
static int dearest_first(const void *a, const void *b)
{
    const struct memo_entry *one = ((const struct job *)a)->entry;
    const struct memo_entry *other = ((const struct job *)b)->entry;
    double lead = one->row.best.work_hops - other->row.best.work_hops;
    return lead > 0 || (lead == 0 && one < other) ? -1 : one != other;
}

static size_t most_workers(const struct fitted_row *row)
{
    size_t ranks = row->measured->ranks->count;
    return row->grain == GRAIN_TRAINS ? MAX(PAIRS_AT_ONCE / ranks / ranks, 1) : SIZE_MAX;
}

bool calibration_run(struct calibration *fit, double part)
{
    struct memo *memo = &fit->memo;
    size_t count = memo->count - memo->run_count;
    if (!count && !memo->failed) {
        return true;
    }
    struct job *jobs = memo->failed ? NULL : calloc(count, sizeof *jobs);
    if (!jobs) {
        return FAIL_MEMORY(fit->error);
    }
    size_t workers = fit->options->workers;
    for (size_t i = 0; i < count; i++) {
        jobs[i].entry = &memo->entries[memo->run_count++];
        workers = MIN(workers, most_workers(&jobs[i].entry->row));
    }
    qsort(jobs, count, sizeof *jobs, dearest_first);
    struct batch batch = {fit, jobs, fit->share_done, part * (1 - fit->share_done)};
    parallel_run(&(struct parallel){count, workers, simulate, tell_batch, &batch});
    const struct job *failed = NULL;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        fit->work_hops += job->entry->time.work_hops;
        failed = !failed && job->failed ? job : failed;
    }
    if (failed) {
        *fit->error = failed->error;
        fit->interrupted = false;
    }
    bool ok = !failed && !fit->interrupted;
    free(jobs);
    return ok;
}

bool calibration_time(struct calibration *fit, const struct fitted_row *row,
                      const struct costs *costs, struct row_time *time)
{
    calibration_ask(fit, row, costs);
    if (!calibration_run(fit, LONE_RUN_PART)) {
        return false;
    }
    *time = fit->memo.entries[map_get(&fit->memo.indexes, run_identity(fit, row, costs))].time;
    time->time_s *= row->scale;
    return true;
}
