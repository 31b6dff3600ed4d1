/* Under a cap on memory, input past a limit is still refused, and what does not fit says so. */
#include "tests/support/check.h"
#include "tests/support/command.h"

static void input_past_a_limit_is_refused(void)
{
    static const char *const cases[][2] = {
        {"yes '[' | head -n 1000000", "nested too deep"},
        {"echo 'workload:'; yes -- '- {op: reduce, size: 1, ranks: 0-1000000}' | head -n 1000",
         "ranks in all"},
        {"truncate -s 2G big; echo 'workload: {op: file, path: big}'", "limit of 1 GiB"},
        {"cat /dev/zero", "limit of 64 MiB"},
    };
    const char *cap = memory_cap();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_EXIT(shell(NULL, "(%s) | (%s weft check -)", cases[i][0], cap), 2, cases[i][1]);
    }
}

static void json_that_does_not_fit_is_not_called_damaged(void)
{
    const char *cap = memory_cap();
    CHECK_EXIT(shell(NULL, "(echo '['; yes '{},' | head -n %d) | (%s weft report -)",
                     cap[0] ? 3000000 : 1, cap),
               cap[0] ? 3 : 2, cap[0] ? "out of memory" : "not whole JSON");
}

TEST_MAIN(TEST(input_past_a_limit_is_refused), TEST(json_that_does_not_fit_is_not_called_damaged))
