#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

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
