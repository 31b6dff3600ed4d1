/* Sets up ports, lanes and buffers from a fabric. */
#pragma once

#include "sim/state.h"

/* A NIC's buffer, where `pfc.xoff` does not state it. */
#define NIC_BUFFER_BYTES 256000

/* After faults_plan(), whose slow NICs it reads. False if memory runs out. */
bool ports_build(struct engine *engine);

/* The wire of a healthy port. */
const struct wire *port_plain_wire(const struct engine *engine, uint32_t port);

/* The rate of the first network link of any NIC, for which thresholds and steps are stated. */
double fabric_nic_rate_Bps(const struct fabric *fabric);
