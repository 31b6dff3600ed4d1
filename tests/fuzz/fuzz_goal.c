/* Any GOAL schedule is refused, or runs to a status. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_file_item(data, size, size % 4 ? "" : "gpus_per_rank: 2");
    return 0;
}
