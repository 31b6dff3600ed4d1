/* What every fuzz target defines, and may use. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Returns 0; a finding is a crash, a leak, a hang or a broken INSIST. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define INSIST(holds) ((holds) ? (void)0 : fuzz_abort(#holds, __FILE__, __LINE__))

_Noreturn void fuzz_abort(const char *what, const char *file, int line);
/* A copy of the input that ends with a NUL. The target frees it. */
struct text fuzz_text(const uint8_t *data, size_t size);
/* Passes on a reader's outcome, and insists that a refusal blames the input and says why. */
bool fuzz_accepted(bool ok, const struct error *error);
