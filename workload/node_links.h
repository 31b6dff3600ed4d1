/* The links inside nodes and at their NICs, and the load that traffic puts on them. */
#pragma once

#include "collectives/pcie_limit.h"
#include "topo/fabric.h"

/* A vertex's links of one medium, taken as one. */
struct joint_link {
    const struct link_class *link; /* of one of them; NULL if there is none */
    double rate_Bps;
};

struct joint_link joint_link_of(const struct fabric *fabric, uint32_t vertex, enum medium medium);

/* Zeroed if the fabric has no PCIe link with a rate. */
struct link_gauge node_links_gauge(const struct fabric *fabric);
