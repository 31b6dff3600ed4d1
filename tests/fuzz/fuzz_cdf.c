/* Any text is refused, or is a distribution whose sizes rise with the share. */
#include "tests/fuzz/fuzz.h"
#include "workload/formats/size_cdf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = fuzz_text(data, size);
    struct arena arena = {0};
    struct error error = {0};
    struct size_cdf cdf;
    if (fuzz_accepted(text_normalise(&input, "cdf", &error) &&
                          size_cdf_parse(&input, "cdf", &arena, &cdf, &error),
                      &error)) {
        int64_t last_bytes = 1;
        for (int step = 0; step <= 16; step++) {
            int64_t bytes = size_cdf_bytes(&cdf, step / 16.0);
            INSIST(bytes >= last_bytes && bytes <= SIZE_MAX_BYTES);
            last_bytes = bytes;
        }
        INSIST(cdf.mean_bytes > 0 && cdf.mean_bytes <= 2 * (double)SIZE_MAX_BYTES);
    }
    arena_free(&arena);
    text_free(&input);
    return 0;
}
