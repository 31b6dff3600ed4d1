/* Runs scenarios in the test's own process. Read the result with command.h's number_at(), text_at()
 * and json_at(). What these return lasts until the test program ends. */
#pragma once

#include "study/run/run.h"
#include "tests/support/command.h"
#include "tests/support/line.h"

#define IDEAL_NETWORK "network: {rate: 400Gbps, latency: 1us}\n"
#define IDEAL_NODE "node: {gpus: 8, nics: 8, nvlink: {rate: 450GB/s, latency: 250ns}}\n"

/* Each takes YAML as a printf format, and ends the test if it is refused. */
PRINTF_LIKE(1) json_t *simulate(const char *format, ...);
PRINTF_LIKE(2) json_t *simulate_with(struct run_options options, const char *format, ...);
PRINTF_LIKE(1) json_t *simulate_check(const char *format, ...);

/* The message with which the scenario is refused, "test.yaml:3: key: ..."; "" if it is accepted. */
PRINTF_LIKE(1) const char *refusal(const char *format, ...);
