/* Scenario text that the tests of the command line share. */
#pragma once

#include "tests/support/simulate.h"

/* Three lines; an all-reduce named "a" that takes a few milliseconds to simulate. */
#define SMALL                                                                                      \
    "fabric: {topology: switch, nodes: 4}\n" IDEAL_NETWORK                                         \
    "workload: [{name: a, op: allreduce, algorithm: ring, size: 1MB}]\n"

#define THREE_SIZES SMALL "sweep: {workload.a.size: [1MB, 2MB, 3MB]}\n"

/* A send named "a" that would take minutes to simulate. */
#define ENDLESS                                                                                    \
    "fabric: {topology: switch, nodes: 2}\n" IDEAL_NETWORK                                         \
    "workload: [{name: a, op: send, from: 0, to: 1, size: 10TB}]\n"                                \
    "run: {chunk: packet}\n"

/* Flows whose time depends on ECMP's luck. */
#define LUCKY                                                                                      \
    "fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 8}\n" IDEAL_NETWORK                 \
    "workload: [{name: a, op: permutation, size: 400KB}]\n"

/* Shell: waits until a condition holds. */
#define UNTIL(condition) "until " condition "; do sleep 0.02; done; "

/* Shell: waits until the process $1 catches SIGINT and SIGTERM, which are bits 1 and 14. */
#define DEFINE_AWAIT_HANDLERS                                                                      \
    "await_handlers() { " UNTIL(                                                                   \
        "[ $(( 0x$(awk '/SigCgt/ {print $2}' /proc/$1/status) & 0x4002 )) = 16386 ]") "}; "
