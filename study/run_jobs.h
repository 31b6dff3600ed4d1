/* The result's `jobs`: each job's time beside its time alone. */
#pragma once

#include "study/run_study.h"

/* Of the solo runs, in units of the main run. */
double study_jobs_effort(const struct study *study);
/* Adds nothing if no item has a job. `runner` is the main run. */
bool study_add_jobs(struct study *study, const struct runner *runner, struct json_sink *result,
                    struct error *error);
