#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "study/run/run.h"
#include "tests/support/command.h"

void fuzz_abort(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, what);
    abort();
}

struct text fuzz_text(const uint8_t *data, size_t size)
{
    struct text text = {0};
    text_add_bytes(&text, (const char *)data, size);
    INSIST(!text.failed);
    return text;
}

bool fuzz_accepted(bool ok, const struct error *error)
{
    INSIST(ok || (error->kind == ERROR_INPUT && error->message[0]));
    return ok;
}

int fuzz_file(const uint8_t *data, size_t size, struct label *path)
{
    int file = memfd_create("input", 0);
    INSIST(file >= 0 && write(file, data, size) == (ssize_t)size);
    *path = label_printf("/proc/self/fd/%d", file);
    return file;
}

void fuzz_item(const char *keys)
{
    struct text yaml = {0};
    text_printf(&yaml,
                "node: {gpus: 4, nvlink: {rate: 450GB/s, latency: 1us}, tflops: 1, memory_rate: "
                "1TB/s}\n"
                "fabric: {topology: switch, nodes: 2}\n"
                "network: {rate: 400Gbps, latency: 1us}\n"
                "workload: [{repeat: 2, %s}]\n",
                keys);
    struct error error = {0};
    struct scenario *scenario = scenario_from_text(text_chars(&yaml), "fuzz.yaml", &error);
    INSIST(scenario);
    json_t *check = study_check(scenario, &error);
    if (fuzz_accepted(check != NULL, &error)) {
        double chunk_hops = number_at(check, "work.chunk_hops");
        INSIST(chunk_hops >= 0);
        if (chunk_hops < 5000) {
            json_t *result = study_run(scenario, &(struct run_options){.flows = true}, &error);
            INSIST(result && text_at(result, "status")[0] && number_at(result, "time_s") >= 0);
            json_decref(result);
        }
    }
    json_decref(check);
    scenario_destroy(scenario);
    text_free(&yaml);
}

void fuzz_file_item(const uint8_t *data, size_t size, const char *more_keys)
{
    struct label path;
    int file = fuzz_file(data, size, &path);
    struct text keys = {0};
    text_printf(&keys, "op: file, path: %s, %s", path.text, more_keys);
    fuzz_item(text_chars(&keys));
    text_free(&keys);
    close(file);
}
