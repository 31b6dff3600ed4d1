/* The keys that a calibration may fit. Each is handled as a cost, to which a collective's time is
 * nearly linear: a time as it is, and a rate or an efficiency by its inverse. */
#pragma once

#include <jansson.h>

#include "base/keys/units.h"

#define CONSTANT_COUNT 36
/* Words in the account of NCCL's choice. A collective is either of the first two. */
#define EXCHANGE "send/receive"
#define TUNED "; tuned"
#define INLINE "; inline"
#define FETCHED "; fetched"
#define RENDEZVOUS "; rendezvous"
/* Indexes. */
#define NIC_RATE 0
#define NIC_EFFICIENCY 1
#define POST 18

enum measure {
    MEASURE_LATENCY,
    MEASURE_CHUNK_TIME,  /* paid again for each piece of the data */
    MEASURE_DELAY_SHARE, /* of a time that grows with the data */
    MEASURE_LINK_RATE,
    MEASURE_COPY_RATE,
    MEASURE_EFFICIENCY,
};

enum evidence {
    FROM_ANY_ROW,
    FROM_NETWORK, /* it acts only on rows that cross the network */
    FROM_DOMAIN,  /* it acts on all, but is not blamed for rows that the network may hold up */
};

struct constant {
    const char *key;
    enum measure measure;
    enum evidence evidence;
    const char *choice; /* it acts only where the account of NCCL's choice holds this */
    double spread;      /* how far clusters differ in it, as the logarithm of a factor */
    double sick_factor; /* no healthy cluster's cost is this many times its hardware's */
};

/* Where the logs cannot tell two apart, the earlier one is fitted. */
extern const struct constant constants[CONSTANT_COUNT];

/* A value for each constant. */
struct costs {
    double of[CONSTANT_COUNT];
};

/* By a dotted path; NULL if there is none. */
const json_t *value_at(const json_t *object, const char *path);
/* From a resolved scenario. A limit that it leaves out costs nothing. */
double constant_read(const struct constant *constant, const json_t *scenario);
/* The nearest cost that the key takes, and that is written in three digits. */
double constant_round(const struct constant *constant, double cost);
/* As a scenario has it, such as "31.5us"; "" for no limit. */
struct label constant_text(const struct constant *constant, double cost);
/* Added to a cost before it is scaled, so that one of 0 can grow. */
double constant_seed(const struct constant *constant, double scenario_cost);
/* Below this, a cost would only be making up for another. */
double constant_least(const struct constant *constant, double scenario_cost);
