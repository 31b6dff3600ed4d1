/* NCCL's schedules: how it cuts the data, and what its protocols cost. */
#pragma once

#include "collectives/nccl/tuner.h"

struct nccl_plan {
    struct nccl_graphs graphs;
    struct nccl_choice choice;
    bool channels_forced; /* use all of graphs.channels, however small the size */
    bool protocol_forced, pxn;
    uint32_t channels; /* set to the number used */
};

bool nccl_plan_collective(struct schedule *schedule, struct nccl_plan *plan, struct error *error);
/* All-to-all and sendrecv bypass the tuner. Sets the protocol, unless it is forced. */
bool nccl_plan_exchange(struct schedule *schedule, struct nccl_plan *plan, struct error *error);
