/* The frame of every test program: CUnit, with assertions that print their values. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stddef.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */

/* Defines main(). Its optional argument runs only the tests whose name holds that word. */
#define TEST_MAIN(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static const struct test_case cases[] = {__VA_ARGS__};                                     \
        return run_tests(argv[0], cases, sizeof cases / sizeof cases[0], argc > 1 ? argv[1] : ""); \
    }

#define CHECK(holds) check_true(holds, #holds, __FILE__, __LINE__)
/* Ends the test when it fails. */
#define REQUIRE(holds)                                                                             \
    ((holds) ? (void)check_true(true, #holds, __FILE__, __LINE__)                                  \
             : check_abandon(#holds, __FILE__, __LINE__))
#define CHECK_BETWEEN(got, low, high)                                                              \
    check_between((double)(got), (double)(low), (double)(high), #got, __FILE__, __LINE__)
/* `tolerance` is relative to `expected`. */
#define CHECK_NEAR(got, expected, tolerance)                                                       \
    check_near((double)(got), (double)(expected), tolerance, #got, __FILE__, __LINE__)
#define CHECK_EQUAL(got, expected) CHECK_NEAR(got, expected, 0)
#define CHECK_TEXT(got, expected) check_text(got, expected, true, __FILE__, __LINE__)
#define CHECK_CONTAINS(got, part) check_text(got, part, false, __FILE__, __LINE__)

int run_tests(const char *suite_name, const struct test_case *cases, size_t count,
              const char *only);
bool check_true(bool holds, const char *what, const char *file, unsigned line);
_Noreturn void check_abandon(const char *what, const char *file, unsigned line);
bool check_between(double got, double low, double high, const char *what, const char *file,
                   unsigned line);
bool check_near(double got, double expected, double tolerance, const char *what, const char *file,
                unsigned line);
bool check_text(const char *got, const char *expected, bool whole, const char *file, unsigned line);
