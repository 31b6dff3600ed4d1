/* igraph's handlers are process-wide, and its default one aborts. Every use of igraph lies between
 * guard_igraph() and release_igraph(), so that errors come back as codes and a program that links
 * weft keeps its own handlers. */
#pragma once

#include <igraph.h>

struct igraph_guard {
    igraph_error_handler_t *on_error;
    igraph_warning_handler_t *on_warning;
};

static inline struct igraph_guard guard_igraph(void)
{
    return (struct igraph_guard){igraph_set_error_handler(igraph_error_handler_ignore),
                                 igraph_set_warning_handler(igraph_warning_handler_ignore)};
}

static inline void release_igraph(struct igraph_guard guard)
{
    igraph_set_error_handler(guard.on_error);
    igraph_set_warning_handler(guard.on_warning);
}
