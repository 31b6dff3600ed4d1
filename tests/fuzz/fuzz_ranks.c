/* Any text is refused, or is a set of ranks that is written and read back unchanged. */
#include <string.h>

#include "base/ranks.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = fuzz_text(data, size);
    struct text written = {0};
    struct arena arena = {0};
    struct error error = {0};
    struct rank_set set;
    struct rank_set again;
    if (fuzz_accepted(rank_set_parse(text_chars(&input), &arena, &set, &error), &error)) {
        rank_set_write(&set, &written);
        INSIST(rank_set_parse(text_chars(&written), &arena, &again, &error));
        INSIST(again.all == set.all && again.count == set.count);
        INSIST(set.all || memcmp(again.ranks, set.ranks, set.count * sizeof *set.ranks) == 0);
        fuzz_accepted(rank_set_resolve(&set, 64, &arena, &error), &error);
    }
    arena_free(&arena);
    text_free(&written);
    text_free(&input);
    return 0;
}
