#include "base/random.h"

#include <math.h>
#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const unsigned char *byte = bytes;
    for (size_t start = 0; start < size; start += 8) {
        uint64_t word = 0;
        for (size_t i = start; i < MIN(start + 8, size); i++) {
            word = word << 8 | byte[i];
        }
        hash = hash_add(hash, word);
    }
    return hash_add(hash, size);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

double random_exponential(struct random *random)
{
    return -log1p(-random_share(random));
}

/* The Box-Muller transform. */
double random_normal(struct random *random)
{
    double radius = sqrt(2 * random_exponential(random));
    return radius * cos(2 * M_PI * random_share(random));
}

void random_shuffle(struct random *random, uint32_t *items, uint32_t count)
{
    for (uint32_t left = count; left > 1; left--) {
        uint32_t pick = random_below(random, left);
        uint32_t item = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = item;
    }
}
