#include "study/scenario/presets.h"

#include <assert.h>

#define PRESET_MAX_BASES 8

static bool underlay(struct tree *own, const struct tree *base, struct arena *arena)
{
    for (size_t i = 0; i < base->count; i++) {
        const struct tree *below = &base->items[i];
        const struct tree *above = tree_get(own, below->key);
        struct tree entry = above && above->type != TREE_EMPTY ? *above : *below;
        bool both_maps = above && above->type == TREE_MAP && below->type == TREE_MAP;
        if (above && !both_maps && (above->type != TREE_EMPTY || below->type != TREE_MAP)) {
            continue;
        }
        if ((both_maps && !underlay(&entry, below, arena)) || !tree_put_entry(own, &entry, arena)) {
            return false;
        }
    }
    return true;
}

static bool refuse(const struct tree *named, const struct builtin *presets, struct error *error)
{
    const char *nearest = builtin_nearest(presets, named->text);
    struct text advice = {0};
    if (nearest) {
        text_printf(&advice, "did you mean %s? ", nearest);
    }
    text_add(&advice, nearest ? "The presets are" : "the presets are");
    for (const struct builtin *preset = presets; preset->name; preset++) {
        text_printf(&advice, "%s %s", preset == presets ? "" : ",", preset->name);
    }
    error_set(error, ERROR_INPUT, "no preset is named \"%.80s\"; %s", named->text,
              text_chars(&advice));
    text_free(&advice);
    return tree_blame(named, error);
}

static bool apply(struct tree *section, const struct builtin *presets, int bases,
                  struct arena *arena, struct error *error)
{
    assert(bases < PRESET_MAX_BASES);
    const struct tree *named = tree_get(section, "preset");
    if (!named || named->type != TREE_TEXT) {
        return true;
    }
    const struct builtin *preset = builtin_find(presets, named->text);
    if (!preset) {
        return refuse(named, presets, error);
    }
    struct source *source = arena_alloc(arena, 1, sizeof *source);
    const char *name = arena_printf(arena, "preset %s", preset->name);
    if (!source || !name) {
        return FAIL_MEMORY(error);
    }
    *source = (struct source){.name = name, .is_preset = true};
    struct tree values;
    if (!tree_parse(preset->text, source, arena, &values, error) ||
        !apply(&values, presets, bases + 1, arena, error)) {
        return false;
    }
    struct tree spelt = *named;
    spelt.text = preset->name;
    return (tree_put_entry(section, &spelt, arena) && underlay(section, &values, arena)) ||
           FAIL_MEMORY(error);
}

bool preset_apply(struct tree *root, const char *section, const struct builtin *presets,
                  struct arena *arena, struct error *error)
{
    const struct tree *own = tree_get(root, section);
    if (!own) {
        return true;
    }
    struct tree merged = *own;
    if (!apply(&merged, presets, 0, arena, error)) {
        error_under(error, "%s", section);
        return false;
    }
    return tree_put_entry(root, &merged, arena) || FAIL_MEMORY(error);
}
