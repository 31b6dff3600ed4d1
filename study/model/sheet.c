/* The JSON of `weft model`: each number under a field, and again as a row of text. */
#include <math.h>
#include <string.h>

#include "study/json.h"
#include "study/model/formula.h"

/* Each takes the value, which may be NULL. */
static void set(struct model_sheet *sheet, json_t *object, const char *field, json_t *value)
{
    sheet->failed |= !json_put(object, field, value);
}

static void append(struct model_sheet *sheet, const char *list, json_t *value)
{
    sheet->failed |= !json_append(json_object_get(sheet->object, list), value);
}

struct model_sheet model_sheet_start(const struct model_formula *formula)
{
    json_t *object =
        json_result(json_pack("{ss ss ss s{} s[] s[] s[] s[]}", "formula", formula->kind.name,
                              "title", formula->kind.help, "expression", formula->expression,
                              "inputs", "given", "answers", "notes", "warnings"));
    return (struct model_sheet){.object = object, .failed = !object};
}

static struct label format_in(enum model_unit unit, double value)
{
    switch (unit) {
    case MODEL_TIME:
        return format_time(value);
    case MODEL_SIZE:
        return format_size(value);
    case MODEL_RATE:
        return format_byte_rate(value);
    case MODEL_SHARE:
        return format_share(value);
    case MODEL_COUNT:
        return format_count(value);
    default:
        return value < 1000 ? label_printf("%.4g", value) : format_count(value);
    }
}

static json_t *number_in(enum model_unit unit, double value)
{
    bool whole =
        (unit == MODEL_COUNT || unit == MODEL_SIZE) && value < 0x1p53 && value == floor(value);
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *row(const char *label, const char *text)
{
    return json_pack("{ss ss}", "label", label, "text", text);
}

void model_given(struct model_sheet *sheet, const struct key *key, const struct model_inputs *in)
{
    static const struct {
        const char *suffix;
        enum model_unit unit;
    } types[] = {
        [KEY_COUNT] = {"", MODEL_COUNT},     [KEY_NUMBER] = {"", MODEL_FACTOR},
        [KEY_SIZE] = {"_bytes", MODEL_SIZE}, [KEY_RATE] = {"_Bps", MODEL_RATE},
        [KEY_TIME] = {"_s", MODEL_TIME},     [KEY_SHARE] = {"", MODEL_SHARE},
        [KEY_RATIO] = {"", MODEL_FACTOR},
    };
    const void *field = (const char *)in + key->offset;
    double value;
    if (key->type == KEY_TIME) {
        value = ps_to_s(*(const int64_t *)field);
    } else if (key->type == KEY_COUNT || key->type == KEY_SIZE) {
        value = (double)*(const int64_t *)field;
    } else {
        value = *(const double *)field;
    }
    struct label name = label_printf("%s%s", key->name, types[key->type].suffix);
    for (char *dash = strchr(name.text, '-'); dash; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    enum model_unit unit = types[key->type].unit;
    set(sheet, json_object_get(sheet->object, "inputs"), name.text, number_in(unit, value));
    append(sheet, "given",
           row(label_printf("%s %s", key->name, strrchr(key->help, '(')).text,
               format_in(unit, value).text));
}

void model_answer(struct model_sheet *sheet, const char *field, const char *label,
                  enum model_unit unit, double value)
{
    if (!isfinite(value)) {
        sheet->overflowed = true;
        return;
    }
    set(sheet, sheet->object, field, number_in(unit, value));
    append(sheet, "answers", row(label, format_in(unit, value).text));
}

void model_answer_word(struct model_sheet *sheet, const char *field, const char *label,
                       const char *word)
{
    set(sheet, sheet->object, field, json_string(word));
    append(sheet, "answers", row(label, word));
}

void model_note(struct model_sheet *sheet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(sheet, "notes", json_vsprintf(format, arguments));
    va_end(arguments);
}

void model_unused(struct model_sheet *sheet, const char *formula, const char *option)
{
    append(sheet, "warnings", json_sprintf("%s does not use --%s", formula, option));
}
