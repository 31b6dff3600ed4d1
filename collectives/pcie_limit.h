/* A closed form takes a NIC, and a GPU's link to its peers, at their own rates. PCIe on the way may
 * be slower, or shared, and this says by how much. */
#pragma once

#include "base/layout.h"
#include "base/units.h"

/* All that one endpoint sends to another. */
struct pair_load {
    uint32_t from, to;
    bool via_rail;
    double bytes;
};

/* Of the links inside nodes and the NICs, the one that needs longest. */
struct busiest_link {
    double time_s, rate_Bps;
    bool is_pcie;
    struct label name; /* if it is */
};

/* Whoever knows the links answers for them. Zeroed, there is no PCIe to ask about. */
struct link_gauge {
    const void *context;
    /* False if memory runs out. */
    bool (*weigh)(const void *context, const struct layout *layout, const struct pair_load *pairs,
                  size_t count, struct busiest_link *busiest);
};

/* Whether a closed form of `form_s` is far enough below `limited_s` to need the note. */
bool limit_needs_note(double form_s, double limited_s);

#define PCIE_NOTE                                                                                  \
    "the closed form leaves out a slow or shared PCIe or socket link, %s at %s; with it, it "      \
    "would be %s"

struct schedule;

/* Raises a planned schedule's `expected_s` to what PCIe allows, and notes a large rise. False if
 * memory runs out. */
bool pcie_limit_schedule(struct schedule *schedule);
