/* The ranks of a Chakra trace's process groups, from a JSON file or from its metadata nodes. */
#include "workload/formats/chakra.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"

uint32_t chakra_group_index(struct trace_builder *builder, struct chakra_groups *groups,
                            const char *name, size_t length)
{
    if (!length) {
        name = "0";
        length = 1;
    }
    uint64_t hash = hash_bytes(length, name, length);
    uint32_t index = map_get(&groups->by_name, hash);
    if (index != NO_INDEX) {
        return index;
    }
    struct chakra_group group = {.name = trace_name(builder, name, length)};
    if (!group.name || !ARRAY_RESERVE(groups->items, groups->capacity, groups->count + 1) ||
        !map_put(&groups->by_name, hash, (uint32_t)groups->count)) {
        error_set_no_memory(builder->error);
        return NO_INDEX;
    }
    if (strcmp(group.name, "0") == 0) {
        group.source = builder->params->path;
        group.count = builder->trace->rank_count;
    }
    groups->items[groups->count] = group;
    return (uint32_t)groups->count++;
}

/* An empty list means all ranks. */
static bool read_ranks(struct trace_builder *builder, struct chakra_groups *groups,
                       const json_t *list, struct chakra_group *group)
{
    size_t count = json_array_size(list);
    bool valid = json_is_array(list) && count <= RANKS_MAX;
    group->count = count ? (uint32_t)count : builder->trace->rank_count;
    group->ranks = count ? arena_alloc(&groups->arena, count, sizeof *group->ranks) : NULL;
    if (count && !group->ranks) {
        return FAIL_MEMORY(builder->error);
    }
    for (size_t i = 0; valid && i < count; i++) {
        const json_t *item = json_array_get(list, i);
        json_int_t rank = json_integer_value(item);
        valid = json_is_integer(item) && rank >= 0 && rank < RANKS_MAX;
        group->ranks[i] = (uint32_t)rank;
    }
    return valid ||
           FAIL_LINE(builder->error, group->source, 0,
                     "group %s is not a list of ranks; give one such as [0, 1, 2, 3]", group->name);
}

static bool same_ranks(const struct chakra_group *a, const struct chakra_group *b)
{
    bool same = a->count == b->count;
    for (uint32_t i = 0; same && (a->ranks || b->ranks) && i < a->count; i++) {
        same = (a->ranks ? a->ranks[i] : i) == (b->ranks ? b->ranks[i] : i);
    }
    return same;
}

static bool define(struct trace_builder *builder, struct chakra_groups *groups, const char *name,
                   const json_t *list, const char *source)
{
    uint32_t index = chakra_group_index(builder, groups, name, strlen(name));
    if (index == NO_INDEX) {
        return false;
    }
    struct chakra_group *known = &groups->items[index];
    struct chakra_group given = {known->name, .source = source};
    if (!read_ranks(builder, groups, list, &given)) {
        return false;
    }
    if (!known->source) {
        *known = given;
    }
    if (same_ranks(known, &given) || known->source == builder->params->groups_path) {
        return true;
    }
    if (strcmp(known->name, "0") == 0) {
        warn(builder->plan->site->warnings,
             "%s: group 0 is always the %u ranks that have files, although it is listed otherwise",
             builder->plan->item->name, known->count);
        return true;
    }
    return FAIL_LINE(builder->error, source, 0,
                     "group %s has other ranks here than in %s; settle it with a groups file",
                     known->name, known->source);
}

static bool define_all(struct trace_builder *builder, struct chakra_groups *groups,
                       const struct text *content, const char *path)
{
    json_error_t fault;
    errno = 0;
    json_t *root = json_loadb(text_chars(content), content->length, JSON_REJECT_DUPLICATES, &fault);
    if (!root && errno == ENOMEM) {
        return FAIL_MEMORY(builder->error);
    }
    bool ok = json_is_object(root) ||
              FAIL_LINE(builder->error, path, root ? 1 : (size_t)MAX(fault.line, 1),
                        "%s; give JSON such as {\"1\": [0, 1], \"2\": [2, 3]}",
                        root ? "this is no map of groups" : fault.text);
    for (void *at = json_object_iter(root); ok && at; at = json_object_iter_next(root, at)) {
        ok = define(builder, groups, json_object_iter_key(at), json_object_iter_value(at), path);
    }
    json_decref(root);
    return ok;
}

bool chakra_groups_load(struct trace_builder *builder, struct chakra_groups *groups)
{
    const char *path = builder->params->groups_path;
    struct text content = {0};
    bool ok = !path || (file_read(path, DATA_FILE_MAX_BYTES, &content, builder->error) &&
                        text_normalise(&content, path, builder->error) &&
                        define_all(builder, groups, &content, path));
    if (!ok) {
        error_under(builder->error, "groups");
    }
    text_free(&content);
    return ok;
}

/* PyTorch writes a JSON array of groups as the only item of a Python list: ['[{...}]']. */
bool chakra_groups_from_metadata(struct trace_builder *builder, struct chakra_groups *groups,
                                 struct bytes values)
{
    size_t length = bytes_left(values);
    uint64_t hash = hash_bytes(0, values.at, length);
    if (!memmem(values.at, length, "pg_name", 7) ||
        map_get(&groups->definitions_read, hash) != NO_INDEX) {
        return true;
    }
    bool ok = map_put(&groups->definitions_read, hash, 0) || FAIL_MEMORY(builder->error);
    errno = 0;
    json_t *list = json_loadb((const char *)values.at + 2, length - 4, 0, NULL);
    if (!list && errno == ENOMEM) {
        return FAIL_MEMORY(builder->error);
    }
    if (!json_is_array(list)) {
        warn(builder->plan->site->warnings,
             "%s: a metadata node lists process groups in a form that weft cannot read",
             builder->plan->item->name);
    }
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const json_t *name = json_object_get(item, "pg_name");
        struct label number = label_printf("%lld", (long long)json_integer_value(name));
        ok = !name ||
             define(builder, groups, json_is_string(name) ? json_string_value(name) : number.text,
                    json_object_get(item, "ranks"), builder->path);
    }
    json_decref(list);
    return ok;
}

void chakra_groups_free(struct chakra_groups *groups)
{
    free(groups->items);
    map_free(&groups->by_name);
    map_free(&groups->definitions_read);
    arena_free(&groups->arena);
}
