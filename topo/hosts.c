#include "topo/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/random.h"
#include "base/text/ascii.h"
#include "base/text/hostlist.h"
#include "base/text/names.h"

/* Host names ignore case. Unlike keys they keep their dashes: n1-11 is not n11-1. */
static uint64_t caseless_hash(const char *name)
{
    char lower[HOSTLIST_NAME_MAX_BYTES];
    size_t length = 0;
    for (; name[length] && length < sizeof lower; length++) {
        lower[length] = ascii_lower(name[length]);
    }
    return hash_bytes(1, lower, length);
}

/* Stands in the index for a short name that hosts of several domains share. */
#define AMBIGUOUS (NO_INDEX - 1)

static uint64_t short_hash(const char *name)
{
    return hash_add(caseless_hash(name), 1);
}

/* nccl-tests prints a host without its domain, and so do people. */
static bool put_short_name(struct hosts *hosts, struct map *map, const char *name, uint32_t member)
{
    const struct vertex *vertices = hosts->fabric->vertices;
    const char *host = vertices[hosts->gpus[member]].host;
    if (!host || !strchr(host, '.') || strncmp(name, host, strlen(host)) != 0) {
        return true;
    }
    uint64_t key =
        short_hash(label_printf("%.*s%s", (int)strcspn(host, "."), host, name + strlen(host)).text);
    uint32_t other = map_get(map, key);
    bool is_own = other == NO_INDEX ||
                  (other != AMBIGUOUS && strcmp(vertices[hosts->gpus[other]].host, host) == 0);
    return map_put(map, key, is_own ? member : AMBIGUOUS);
}

static bool put_name(struct hosts *hosts, struct map *map, const char *name, uint32_t member)
{
    return map_put(map, hash_text(0, name), member) && map_put(map, caseless_hash(name), member) &&
           put_short_name(hosts, map, name, member);
}

/* A number of weft's own, such as gpu3, does not count: it could be a mistyped host. */
static bool is_named(const struct fabric *fabric, uint32_t vertex)
{
    const struct vertex *it = vertex == NO_INDEX ? NULL : &fabric->vertices[vertex];
    return it && (it->name || it->stem != vertex_kind_names[it->kind]);
}

static bool make_index(struct hosts *hosts, struct error *error)
{
    const struct fabric *fabric = hosts->fabric;
    hosts->next = arena_alloc(&hosts->arena, hosts->count, sizeof *hosts->next);
    bool ok = hosts->gpus && hosts->next;
    for (uint32_t member = hosts->count; ok && member-- > 0;) {
        uint32_t parts[] = {hosts->gpus[member], fabric_nic_of(fabric, hosts->gpus[member])};
        const char *host = fabric->vertices[parts[0]].host;
        hosts->next[member] = host ? map_get(&hosts->first_of, hash_text(0, host)) : NO_INDEX;
        ok = !host || put_name(hosts, &hosts->first_of, host, member);
        for (size_t i = 0; ok && i < COUNT_OF(parts); i++) {
            ok = !is_named(fabric, parts[i]) ||
                 put_name(hosts, &hosts->member_of, vertex_name(fabric, parts[i]).text, member);
        }
    }
    return ok || FAIL_MEMORY(error);
}

bool hosts_of_ranks(struct hosts *hosts, const struct fabric *fabric, const struct rank_set *ranks,
                    const char *row, struct error *error)
{
    *hosts = (struct hosts){fabric, row, fabric->rank_vertex, .count = fabric->rank_count};
    if (ranks) {
        uint32_t *gpus = arena_alloc(&hosts->arena, ranks->count, sizeof *gpus);
        for (uint32_t i = 0; gpus && i < ranks->count; i++) {
            gpus[i] = fabric->rank_vertex[ranks->ranks[i]];
        }
        hosts->gpus = gpus;
        hosts->count = ranks->count;
    }
    return make_index(hosts, error);
}

bool hosts_of_gpus(struct hosts *hosts, const struct fabric *fabric, struct error *error)
{
    *hosts = (struct hosts){fabric, .row = "the fabric's GPUs"};
    uint32_t *gpus = arena_alloc(&hosts->arena, fabric->gpu_count, sizeof *gpus);
    for (uint32_t vertex = 0; gpus && vertex < fabric->vertex_count; vertex++) {
        if (fabric->vertices[vertex].kind == VERTEX_GPU) {
            gpus[hosts->count++] = vertex;
        }
    }
    hosts->gpus = gpus;
    return make_index(hosts, error);
}

void hosts_free(struct hosts *hosts)
{
    map_free(&hosts->first_of);
    map_free(&hosts->member_of);
    arena_free(&hosts->arena);
}

static bool refuse_host(const struct hosts *hosts, const char *name, struct error *error)
{
    const struct fabric *fabric = hosts->fabric;
    struct nearest_name nearest = {.typed = name};
    const char *example = NULL, *offered = NULL, *whole = NULL;
    bool is_part = strpbrk(name, "/:") != NULL;
    for (uint32_t vertex = 0; vertex < fabric->vertex_count; vertex++) {
        const struct vertex *it = &fabric->vertices[vertex];
        if (it->host && strcasecmp(it->host, name) == 0) {
            return FAIL(error, "host %s has none of %s; name a host that has", it->host,
                        hosts->row);
        }
        const char *device = it->kind <= VERTEX_NIC && it->name ? strchr(it->name, '/') : NULL;
        whole = device && strcasecmp(device + 1, name) == 0 && !whole ? it->name : whole;
        const char *known = is_part ? (it->kind <= VERTEX_NIC ? it->name : NULL) : it->host;
        if (known && known != offered) {
            nearest_name_offer(&nearest, known);
            offered = known;
            example = example ? example : known;
        }
    }
    if (nearest.best && strcasecmp(nearest.best, name) == 0) {
        return FAIL(error, "%s serves none of %s; name one that does", nearest.best, hosts->row);
    }
    if (whole && !nearest.best) {
        return FAIL(error, "%s is part of a host; join the two with a slash, as in %s", name,
                    whole);
    }
    if (nearest.best || example) {
        return FAIL(error, "the fabric has no host \"%.100s\"; %s %s%s", name,
                    nearest.best ? "did you mean" : "give one such as",
                    nearest.best ? nearest.best : example, nearest.best ? "?" : "");
    }
    return FAIL(error,
                "\"%.60s\" is not a set of ranks, and names no host of this fabric; write ranks "
                "such as 0-7,16-23, or load the fabric from a file that names its hosts",
                name);
}

bool hosts_find(const struct hosts *hosts, const char *name, uint32_t *member, bool *has_more,
                struct error *error)
{
    const uint64_t keys[] = {hash_text(0, name), caseless_hash(name), short_hash(name)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint32_t first = map_get(&hosts->first_of, keys[i]);
        *member = first == NO_INDEX ? map_get(&hosts->member_of, keys[i]) : first;
        if (*member == AMBIGUOUS) {
            return FAIL(error, "hosts of several domains are named \"%.100s\"; add the domain",
                        name);
        }
        if (*member != NO_INDEX) {
            *has_more = first != NO_INDEX && hosts->next[first] != NO_INDEX;
            return true;
        }
    }
    return refuse_host(hosts, name, error);
}

struct gathering {
    const struct hosts *hosts;
    uint32_t *members, count;
    bool *is_taken;
};

static bool gather(void *context, const char *name, struct error *error)
{
    struct gathering *it = context;
    uint32_t member;
    bool has_more;
    if (!hosts_find(it->hosts, name, &member, &has_more, error)) {
        return false;
    }
    for (; member != NO_INDEX; member = has_more ? it->hosts->next[member] : NO_INDEX) {
        if (it->is_taken[member]) {
            return FAIL(error, "%s is given twice; give each host once", name);
        }
        it->is_taken[member] = true;
        it->members[it->count++] = member;
    }
    return true;
}

bool hosts_resolve(const struct hosts *hosts, struct rank_set *set, struct arena *arena,
                   struct error *error)
{
    if (!set->hosts) {
        return true;
    }
    struct gathering it = {hosts, calloc(hosts->count, sizeof *it.members), 0,
                           calloc(hosts->count, sizeof *it.is_taken)};
    /* One name may hold the marks of a list. */
    uint64_t whole = hash_text(0, set->hosts);
    bool is_one = map_get(&hosts->first_of, whole) != NO_INDEX ||
                  map_get(&hosts->member_of, whole) != NO_INDEX;
    bool ok = ((it.members && it.is_taken) || FAIL_MEMORY(error)) &&
              (is_one ? gather(&it, set->hosts, error)
                      : hostlist_each(set->hosts, FABRIC_MAX_GPUS, gather, &it, error));
    if (ok) {
        set->ranks = arena_copy(arena, it.members, it.count, sizeof *set->ranks);
        set->count = set->ranks ? it.count : 0;
        ok = set->ranks || FAIL_MEMORY(error);
    }
    free(it.members);
    free(it.is_taken);
    return ok;
}
