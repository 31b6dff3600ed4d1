/* Any text is refused, or is a scenario whose resolved form reads back to itself. A first line
 * "#KEY=VALUE" is also tried as an override. */
#include <stdlib.h>
#include <string.h>

#include "study/scenario/document.h"
#include "tests/fuzz/fuzz.h"

static char *resolve(struct document *document, struct error *error)
{
    struct scenario *scenario = document ? document_scenario(document, NULL, error) : NULL;
    json_t *resolved = fuzz_accepted(scenario != NULL, error) ? scenario_to_json(scenario) : NULL;
    char *text = json_dumps(resolved, JSON_COMPACT | JSON_ENSURE_ASCII);
    INSIST(text || !scenario);
    json_decref(resolved);
    scenario_destroy(scenario);
    document_destroy(document);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = fuzz_text(data, size);
    struct error error = {0};
    struct document *document = document_from_text(text_chars(&input), NULL, &error);
    if (document && input.chars[0] == '#') {
        char *rest = input.chars + 1;
        char *value = strsep(&rest, "\n");
        const char *key = strsep(&value, "=");
        fuzz_accepted(document_override(document, key, value ? value : "", &error), &error);
    }
    char *resolved = resolve(document, &error);
    if (resolved) {
        char *again = resolve(document_from_text(resolved, NULL, &error), &error);
        INSIST(again && strcmp(again, resolved) == 0);
        free(again);
    }
    free(resolved);
    text_free(&input);
    return 0;
}
