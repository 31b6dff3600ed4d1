/* Brings the faults' effects into force, and out of it, as a run goes on. */
#pragma once

#include "sim/state.h"

/* Before the ports are built: learns which NICs are slow, and whether packets can be lost. */
bool faults_plan(struct engine *engine, struct error *error);
/* After it: applies what holds from time 0, and schedules the rest. */
void faults_start(struct engine *engine);
void faults_change(struct engine *engine);
