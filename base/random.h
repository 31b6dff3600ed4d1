/* Seeded hashes and random streams. A stream is keyed by what it is for (seed, name, ends), never
 * by the order of creation, so that adding an item to a scenario leaves the others' luck alone. */
#pragma once

#include "base/common.h"

struct random {
    uint64_t state; /* any hash starts a stream */
};

#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

/* The SplitMix64 finaliser (Steele, Lea and Flood, 2014), a bijection. */
static inline uint64_t hash_mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    return hash_mix(hash_mix(hash + RANDOM_STEP) ^ value);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

static inline uint64_t random_bits(struct random *random)
{
    random->state += RANDOM_STEP;
    return hash_mix(random->state);
}

/* Uniform in [0, 1). */
static inline double random_share(struct random *random)
{
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* Uniform in [0, count). */
static inline uint32_t random_below(struct random *random, uint32_t count)
{
    return (uint32_t)(((random_bits(random) >> 32) * count) >> 32);
}

/* Mean 1. */
double random_exponential(struct random *random);
/* Mean 0, standard deviation 1. */
double random_normal(struct random *random);
void random_shuffle(struct random *random, uint32_t *items, uint32_t count);
