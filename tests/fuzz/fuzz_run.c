/* Any small scenario is refused, or runs to a status with its bytes conserved. This reaches the
 * text that is read only against a built fabric, such as the names of vertices and links. */
#include <string.h>

#include "study/run/run.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/command.h"

#define COUNTS_PRODUCT_MAX 500000
#define LIGHT_CHUNK_HOPS 20000
#define POLLS_MAX 30

/* Of every count under the keys, which bounds the size of what they describe. */
static double product(const struct key *keys, const void *target)
{
    double all = 1;
    for (const struct key *key = keys; key_exists(key); key++) {
        const void *field = (const char *)target + key->offset;
        if (key->type == KEY_COUNT) {
            all *= (double)MAX(*(const int64_t *)field, 1);
        } else if (key->type == KEY_RATIO && *(const double *)field > 0) {
            all *= MAX(1 / *(const double *)field, 1);
        } else if (key->type == KEY_INLINE) {
            all *= product(key->members, field);
        } else if (key->type == KEY_KIND && key_is_set(key, target)) {
            const struct chosen *chosen = field;
            all *= product(chosen->kind->keys, chosen->params);
        } else if (key->type == KEY_LIST) {
            const struct key_list *list = field;
            struct key item[] = {*key->members, {0}};
            item[0].type = item[0].type == KEY_GROUP ? KEY_INLINE : item[0].type;
            for (size_t i = 0; i < list->count; i++) {
                all *= product(item, (const char *)list->items + i * key->item_size);
            }
        }
    }
    return all;
}

static bool is_small(const struct scenario *scenario)
{
    double across = product(fabric_keys, &scenario->fabric); /* a mesh has its square in links */
    return !scenario->inputs.count &&
           product(node_keys, &scenario->node) * across * across < COUNTS_PRODUCT_MAX;
}

static bool keep_going(void *polls, double share_done)
{
    INSIST(share_done >= 0 && share_done <= 1);
    return ++*(int *)polls < POLLS_MAX;
}

static void run(struct scenario *scenario, bool asks_for_more)
{
    int polls = 0;
    struct error error = {0};
    struct run_options options = {.flows = asks_for_more,
                                  .explain = asks_for_more,
                                  .detail = asks_for_more,
                                  .progress = keep_going,
                                  .context = &polls};
    json_t *result = study_run(scenario, &options, &error);
    INSIST(result && text_at(result, "status")[0] && number_at(result, "time_s") >= 0);
    for (size_t i = 0; i < json_array_size(json_at(result, "ops")); i++) {
        const json_t *op = json_at(result, "ops.%zu", i);
        double missing_bytes = number_at(op, "sent_bytes") - number_at(op, "delivered_bytes");
        bool completed = strcmp(text_at(op, "status"), "completed") == 0;
        INSIST(completed ? missing_bytes == 0 : missing_bytes >= 0);
        if (completed && json_at(op, "link_bound_s")) {
            double link_s = number_at(op, "link_bound_s");
            INSIST(number_at(op, "cut_bound_s") <= link_s * (1 + 1e-9));
            INSIST(link_s <= number_at(op, "time_s") * (1 + 1e-9));
        }
    }
    json_decref(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = fuzz_text(data, size);
    struct error error = {0};
    struct scenario *scenario = scenario_from_text(text_chars(&input), NULL, &error);
    if (fuzz_accepted(scenario != NULL, &error) && scenario && is_small(scenario)) {
        json_t *check = study_check(scenario, &error);
        if (fuzz_accepted(check != NULL, &error) &&
            number_at(check, "work.chunk_hops") < LIGHT_CHUNK_HOPS) {
            run(scenario, size % 4 == 0);
        }
        json_decref(check);
    }
    scenario_destroy(scenario);
    text_free(&input);
    return 0;
}
