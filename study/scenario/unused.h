/* Keys of `node` and `network` that the built fabric has no use for. */
#pragma once

#include "study/scenario/scenario.h"

/* Warns of each that differs from its preset or default. It goes by values and not by what was
 * written, so the resolved scenario gets the same warnings. */
bool scenario_warn_unused(struct scenario *scenario, const struct fabric *fabric,
                          struct warnings *warnings, struct error *error);
