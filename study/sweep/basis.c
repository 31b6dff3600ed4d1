/* States what is equal between the fabrics that a sweep compares, and what is not. */
#include "study/sweep/fold.h"
#include "study/sweep/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct measure {
    const char *name; /* in `equal`; NULL if it is not a basis */
    const char *words, *metric;
    double tolerance;
    struct label (*format)(double value);
};

static struct label format_dollars(double cost_usd)
{
    return metric_format("cost_usd", cost_usd);
}

/* Parts come in whole numbers, so costs are never quite equal. */
static const struct measure measures[] = {
    {"link-rate", "link rate", "link_rate_Bps", 0.001, format_bit_rate},
    {"bandwidth-per-gpu", "bandwidth per GPU", "bandwidth_per_gpu_Bps", 0.001, format_bit_rate},
    {"cost", "cost", "cost_usd", 0.05, format_dollars},
    {NULL, "GPU count", "gpus", 0, format_count},
};

struct span {
    double low, high;
    bool unequal; /* among rivals, by more than the tolerance */
};

static bool conditions_key(const struct sweep *sweep, uint32_t conditions, const json_t *point,
                           struct text *key)
{
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const json_t *value = json_object_get(json_object_get(point, "set"), sweep->axes[i].key);
        if (value && conditions >> i & 1) {
            char *text = json_dumps(value, JSON_ENCODE_ANY);
            if (!text) {
                return false;
            }
            text_printf(key, "%s,", text);
            free(text);
        }
    }
    return !key->failed;
}

/* A run has its facts under "fabric", and `weft topo` at the top. */
static const char *topology_of(const json_t *result)
{
    const json_t *fabric = json_object_get(result, "fabric");
    return json_get_text(fabric ? fabric : result, "topology");
}

/* Sets each point beside the first that has the same conditions. */
static bool measure_points(const struct sweep *sweep, uint32_t conditions, const json_t *points,
                           struct span *spans, bool *fabrics_differ)
{
    json_t *firsts = json_object();
    bool ok = firsts != NULL;
    for (size_t p = 0; ok && p < json_array_size(points); p++) {
        json_t *result = json_object_get(json_array_get(points, p), "result");
        struct text key = {0};
        ok = conditions_key(sweep, conditions, json_array_get(points, p), &key);
        const json_t *first = json_object_get(firsts, text_chars(&key));
        if (ok && result && !first) {
            ok = json_object_set(firsts, text_chars(&key), result) == 0;
        }
        text_free(&key);
        *fabrics_differ |= first && result && strcmp(topology_of(first), topology_of(result)) != 0;
        for (size_t i = 0; i < COUNT_OF(measures); i++) {
            double value = metric_of(result, measures[i].metric);
            double other = metric_of(first, measures[i].metric);
            spans[i].low = fmin(spans[i].low, value);
            spans[i].high = fmax(spans[i].high, value);
            *fabrics_differ |= fabs(value - other) > 0;
            spans[i].unequal |= fabs(value - other) > measures[i].tolerance * fmax(value, other);
        }
    }
    json_decref(firsts);
    return ok;
}

static void add_measures(const struct span *spans, bool unequal, const char *opening,
                         struct text *text)
{
    const char *separator = opening;
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        const struct measure *measure = &measures[i];
        if (isnan(spans[i].low) || spans[i].unequal != unequal) {
            continue;
        }
        text_printf(text, "%s%s (%s", separator, measure->words,
                    measure->format(spans[i].low).text);
        if (spans[i].high > spans[i].low) {
            text_printf(text, " to %s", measure->format(spans[i].high).text);
        }
        text_add(text, ")");
        separator = ", ";
    }
    text_add(text, separator == opening ? "" : ".");
}

bool fold_basis(const struct sweep *sweep, uint32_t conditions, const json_t *points,
                json_t *result)
{
    struct span spans[COUNT_OF(measures)];
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        spans[i] = (struct span){.low = (double)NAN, .high = (double)NAN};
    }
    bool fabrics_differ = false;
    if (!measure_points(sweep, conditions, points, spans, &fabrics_differ)) {
        return false;
    }
    if (!fabrics_differ) {
        return true;
    }
    json_t *basis = json_pack("{s:[]}", "equal");
    bool ok = json_put(result, "basis", basis);
    for (size_t i = 0; ok && i < COUNT_OF(measures); i++) {
        if (measures[i].name && !spans[i].unequal && !isnan(spans[i].low)) {
            ok = json_append(json_object_get(basis, "equal"), json_string(measures[i].name));
        }
    }
    struct text text = {0};
    add_measures(spans, false, "Equal in this comparison: ", &text);
    add_measures(spans, true, text.length ? " Not equal: " : "Not equal: ", &text);
    json_t *sentence = json_take_text(&text);
    if (!ok) {
        json_decref(sentence);
    }
    return ok && json_put(basis, "text", sentence);
}
