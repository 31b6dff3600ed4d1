/* Any text is refused, or is a log whose every row has a size and a time. */
#include "study/validate/nccl_log.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = fuzz_text(data, size);
    struct nccl_log log = {0};
    struct warnings warnings = {0};
    struct error error = {0};
    if (fuzz_accepted(nccl_log_read(&input, "log", &log, &warnings, &error), &error)) {
        INSIST(log.count > 0);
        for (size_t i = 0; i < log.count; i++) {
            INSIST(log.rows[i].size_bytes > 0 && log.rows[i].time_s > 0);
        }
    }
    nccl_log_free(&log);
    warnings_free(&warnings);
    text_free(&input);
    return 0;
}
