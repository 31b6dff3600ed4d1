/* Software that reaches only a share of the rate of a GPU's link or of a NIC. The bytes cross the
 * fabric as they are, and count as arrived no sooner than both ends could have handled them. */
#pragma once

#include "workload/plan.h"

/* Of one run of a collective, in which a connection carries one transfer. */
struct end_points;

/* NULL if memory runs out. */
struct end_points *end_points_create(const struct site *site,
                                     const struct planned_collective *planned);
void end_points_destroy(struct end_points *ends);

/* False if memory runs out. */
bool end_points_start(struct end_points *ends, const struct transfer *transfer, int64_t now_ps);
/* Books a delivered transfer, and returns the earliest time at which it has arrived. */
int64_t end_points_finish(struct end_points *ends, const struct transfer *transfer,
                          int64_t start_ps);
