/* The runs of a diagnosis. None is made twice. */
#include "study/diagnose/diagnosis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/array.h"
#include "base/random.h"
#include "study/fidelity/fidelity.h"

#define SEARCH_TOLERANCE "100%"

bool trial_keep_going(void *context, double share_done)
{
    (void)share_done;
    struct diagnosis *diagnosis = context;
    const struct run_options *options = &diagnosis->options;
    diagnosis->interrupted |=
        options->progress && !options->progress(options->context, diagnosis->share_done);
    return !diagnosis->interrupted;
}

void trials_free(struct diagnosis *diagnosis)
{
    map_free(&diagnosis->known);
    free(diagnosis->runs);
    arena_free(&diagnosis->arena);
}

/* Simulates one row, which need not be of a log. */
static struct simulated_row simulate(struct diagnosis *diagnosis, struct variant variant,
                                     const struct measured_row *row)
{
    struct simulated_row simulated;
    struct error error = {0};
    variant.progress = trial_keep_going;
    variant.context = diagnosis;
    if (logs_simulate(diagnosis->logs, &variant, row, &simulated, &error)) {
        return simulated;
    }
    if (error.kind != ERROR_INPUT) {
        *diagnosis->error = error;
        diagnosis->failed = true;
    }
    return (struct simulated_row){0};
}

static struct simulated_row recall(struct diagnosis *diagnosis, struct variant variant,
                                   const struct measured_row *row)
{
    uint64_t hash = row_identity(row);
    for (size_t i = 0; i < variant.setting_count; i++) {
        hash = hash_text(hash_text(hash, variant.settings[i].key), variant.settings[i].value);
    }
    uint32_t index = map_get(&diagnosis->known, hash);
    if (index != NO_INDEX) {
        return diagnosis->runs[index];
    }
    if (!ARRAY_RESERVE(diagnosis->runs, diagnosis->run_capacity, diagnosis->run_count + 1) ||
        !map_put(&diagnosis->known, hash, (uint32_t)diagnosis->run_count)) {
        diagnosis->failed = !FAIL_MEMORY(diagnosis->error);
        return (struct simulated_row){0};
    }
    return diagnosis->runs[diagnosis->run_count++] = simulate(diagnosis, variant, row);
}

double trial_time_s(struct diagnosis *diagnosis, const struct guess *guess, struct setting extra,
                    const struct measured_row *row, enum care care)
{
    if (guess->failed && !diagnosis->failed) {
        diagnosis->failed = !FAIL_MEMORY(diagnosis->error);
    }
    if (diagnosis->failed || diagnosis->interrupted) {
        return HUGE_VAL;
    }
    struct setting settings[GUESS_MAX_SETTINGS + 3] = {{"run.chunk", "auto"},
                                                       {"run.tolerance", SEARCH_TOLERANCE}};
    memcpy(settings + 2, guess->settings, guess->setting_count * sizeof *settings);
    size_t count = 2 + guess->setting_count;
    settings[count] = extra;
    struct variant variant = {settings, .setting_count = count + (extra.key != NULL)};
    struct simulated_row run = recall(diagnosis, variant, row);
    if (care == JUDGING && run.error_share > COARSE_SHARE) {
        variant.settings += 2;
        variant.setting_count -= 2;
        run = recall(diagnosis, variant, row);
    }
    return run.time_s > 0 ? run.time_s : HUGE_VAL;
}

static bool note_traffic(void *context, struct study *study, const struct runner *runner,
                         struct error *error)
{
    struct site *site = &((struct diagnosis *)context)->site;
    for (uint32_t i = 0; i < study->workload->count && site->trunk_port == NO_INDEX; i++) {
        struct traffic_stats traffic;
        if (runner->op_runs[i].status == OP_RUN_WAITING) {
            continue;
        }
        if (!engine_traffic_stats(runner->engine, runner->op_runs[i].flow_group, &traffic)) {
            return FAIL_MEMORY(error);
        }
        site->uses_network |= traffic.nic_bytes > 0;
        site->trunk_port = traffic.met.trunk_port;
    }
    return true;
}

/* A run's ranks are the first of each of its nodes. */
static bool list_nodes(struct site *site, const struct rank_map *map, struct arena *arena)
{
    const struct fabric *fabric = site->fabric;
    bool *takes_part = arena_alloc(arena, fabric->gpu_count, sizeof *takes_part);
    site->nodes = arena_alloc(arena, map->count, sizeof *site->nodes);
    if (!takes_part || !site->nodes) {
        return false;
    }
    for (uint32_t i = 0; i < map->count; i++) {
        takes_part[map->ranks ? map->ranks[i].gpu : i] = true;
    }
    for (uint32_t rank = 0, last_node = NO_INDEX; rank < fabric->rank_count; rank++) {
        if (takes_part[rank]) {
            uint32_t node = fabric->vertices[fabric->rank_vertex[rank]].node;
            if (node != last_node || node == NO_INDEX) {
                site->nodes[site->node_count++].first_rank = rank;
            }
            site->nodes[site->node_count - 1].rank_count++;
            last_node = node;
        }
    }
    return true;
}

bool trial_survey(struct diagnosis *diagnosis, struct study *study)
{
    if (!logs_prepare(diagnosis->logs, &(struct variant){0}, study, diagnosis->error)) {
        return false;
    }
    const struct measured_row *row = diagnosis->clues[0].row;
    diagnosis->site = (struct site){study->scenario, study->fabric, .trunk_port = NO_INDEX};
    const struct setting quick[] = {{"run.chunk", "auto"}, {"run.tolerance", SEARCH_TOLERANCE}};
    simulate(diagnosis, (struct variant){quick, COUNT_OF(quick), .inspect = note_traffic}, row);
    return !diagnosis->failed && (list_nodes(&diagnosis->site, row->ranks, &diagnosis->arena) ||
                                  FAIL_MEMORY(diagnosis->error));
}
