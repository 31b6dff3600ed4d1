#include "tests/support/check.h"

#include <CUnit/Basic.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int run_tests(const char *suite_name, const struct test_case *cases, size_t count, const char *only)
{
    if (CU_initialize_registry() != CUE_SUCCESS) {
        return EXIT_FAILURE;
    }
    CU_pSuite suite = CU_add_suite(suite_name, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        if (strstr(cases[i].name, only)) {
            CU_add_test(suite, cases[i].name, cases[i].run);
        }
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    /* CUnit's own status stays 0 when an assertion fails. */
    bool passed = CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failure_records() == 0 &&
                  CU_get_number_of_asserts() > 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool check_true(bool holds, const char *what, const char *file, unsigned line)
{
    CU_assertImplementation(holds, line, what, file, "", CU_FALSE);
    return holds;
}

void check_abandon(const char *what, const char *file, unsigned line)
{
    CU_assertImplementation(CU_FALSE, line, what, file, "", CU_TRUE);
    abort(); /* CUnit has jumped out of the test by now. */
}

bool check_between(double got, double low, double high, const char *what, const char *file,
                   unsigned line)
{
    char message[512];
    snprintf(message, sizeof message, "%s is %.12g, expected %.12g to %.12g", what, got, low, high);
    return check_true(low <= got && got <= high, message, file, line);
}

bool check_near(double got, double expected, double tolerance, const char *what, const char *file,
                unsigned line)
{
    double slack = tolerance * fabs(expected);
    return check_between(got, expected - slack, expected + slack, what, file, line);
}

bool check_text(const char *got, const char *expected, bool whole, const char *file, unsigned line)
{
    char message[2048];
    snprintf(message, sizeof message, "\"%.1500s\" should %s \"%s\"", got ? got : "(null)",
             whole ? "be" : "contain", expected);
    bool holds = got && (whole ? strcmp(got, expected) == 0 : strstr(got, expected) != NULL);
    return check_true(holds, message, file, line);
}
