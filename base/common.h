/* Types and constants that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An index that names nothing. */
#define NO_INDEX UINT32_MAX

/* Simulated time is an int64_t count of picoseconds. */
#define PS_PER_NS INT64_C(1000)
#define PS_PER_US INT64_C(1000000)
#define PS_PER_MS INT64_C(1000000000)
#define PS_PER_S INT64_C(1000000000000)
/* 10 days: any three times up to here add without overflow. */
#define TIME_MAX_PS (PS_PER_S * 10 * 86400)
#define SIZE_MAX_BYTES INT64_C(1000000000000000)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline int64_t divide_up(int64_t amount, int64_t divisor)
{
    return (amount + divisor - 1) / divisor;
}

static inline double ps_to_s(int64_t time_ps)
{
    return (double)time_ps / (double)PS_PER_S;
}

/* Rounds to the nearest picosecond, and saturates at TIME_MAX_PS. */
static inline int64_t s_to_ps(double time_s)
{
    double time_ps = time_s * (double)PS_PER_S + 0.5;
    return time_ps < (double)TIME_MAX_PS ? (int64_t)time_ps : TIME_MAX_PS;
}
