/* Any JSON is refused as a saved result, or is drawn in every form. */
#include "report/report.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *result = json_loadb((const char *)data, size, 0, NULL);
    enum report_kind kind = report_kind_of(result);
    if (kind != REPORT_UNKNOWN) {
        struct text text = {0};
        struct error error = {0};
        struct report_files files = {0};
        size_t left_out;
        INSIST(report_text(result, kind, &text, &error));
        INSIST(report_files(result, &files, &error));
        for (size_t i = 0; i < files.count; i++) {
            INSIST(report_owns_file(files.items[i].name));
        }
        fuzz_accepted(report_csv(result, &text, &error), &error);
        fuzz_accepted(report_nccl_table(result, &text, &error), &error);
        fuzz_accepted(report_timeline(result, 1 << 16, &text, &left_out, &error), &error);
        report_files_free(&files);
        text_free(&text);
    }
    json_decref(result);
    return 0;
}
