/* Scenario text in, result out. */
#include "tests/support/simulate.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/support/check.h"

/* Holds what is handed out, so that no test has to free it. */
static json_t *kept; /* NOLINT(cppcoreguidelines-avoid-non-const-global-variables) */

static json_t *keep(json_t *value)
{
    kept = kept ? kept : json_array();
    REQUIRE(json_array_append_new(kept, value) == 0);
    return value;
}

/* Only checks the scenario if there are no options. */
__attribute__((format(printf, 3, 0))) static json_t *attempt(const struct run_options *options,
                                                             struct error *error,
                                                             const char *format, va_list arguments)
{
    struct text yaml = {0};
    text_vprintf(&yaml, format, arguments);
    struct scenario *scenario = scenario_from_text(text_chars(&yaml), "test.yaml", error);
    text_free(&yaml);
    if (!scenario) {
        return NULL;
    }
    json_t *result = options ? study_run(scenario, options, error) : study_check(scenario, error);
    scenario_destroy(scenario);
    return result ? keep(result) : NULL;
}

static json_t *accepted(json_t *result, const struct error *error)
{
    if (!result) {
        char message[ERROR_TEXT_SIZE];
        fprintf(stderr, "refused: %s\n", error_describe(error, message));
    }
    REQUIRE(result != NULL);
    return result;
}

json_t *simulate(const char *format, ...)
{
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    json_t *result = attempt(&(struct run_options){0}, &error, format, arguments);
    va_end(arguments);
    return accepted(result, &error);
}

json_t *simulate_with(struct run_options options, const char *format, ...)
{
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    json_t *result = attempt(&options, &error, format, arguments);
    va_end(arguments);
    return accepted(result, &error);
}

json_t *simulate_check(const char *format, ...)
{
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    json_t *result = attempt(NULL, &error, format, arguments);
    va_end(arguments);
    return accepted(result, &error);
}

const char *refusal(const char *format, ...)
{
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    json_t *result = attempt(NULL, &error, format, arguments);
    va_end(arguments);
    char message[ERROR_TEXT_SIZE];
    return result ? ""
                  : json_string_value(keep(json_string_nocheck(error_describe(&error, message))));
}
