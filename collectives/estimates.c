#include "collectives/estimates.h"

#include <math.h>

/* About two thirds of the speed of light in a vacuum. */
#define FIBER_KM_PER_S 200000.0

double estimate_crossover_bytes(double rate_Bps, double latency_s)
{
    return latency_s * rate_Bps;
}

/* Solves (N-1)(a + M/(NB)) = L(a + M/B) for M. */
double estimate_ring_tree_crossover_bytes(double ranks, double rate_Bps, double latency_s)
{
    double levels = ceil(log2(ranks));
    return latency_s * rate_Bps * (ranks - 1 - levels) / (levels - (ranks - 1) / ranks);
}

double estimate_ring_tree_crossover_rough_bytes(double ranks, double rate_Bps, double latency_s)
{
    return ranks * latency_s * rate_Bps / log2(ranks);
}

double estimate_bisection_Bps(double endpoints, double rate_Bps, double oversubscription)
{
    return floor(endpoints / 2) * rate_Bps / oversubscription;
}

double estimate_oversubscribed_throughput(double communication_share, double oversubscription)
{
    return 1 / (1 - communication_share + communication_share * oversubscription);
}

double estimate_step_fraction(double ranks, double residual)
{
    return (1 - residual) / ranks + residual;
}

double estimate_fat_tree_hosts(double radix, double tiers)
{
    return 2 * pow(radix / 2, tiers);
}

double estimate_fat_tree_switches(double radix, double tiers)
{
    return (2 * tiers - 1) * pow(radix / 2, tiers - 1);
}

double estimate_fat_tree_path_switches(double tiers)
{
    return 2 * tiers - 1;
}

double estimate_torus_bisection_links(double side, double dimensions)
{
    return 2 * pow(side, dimensions - 1);
}

double estimate_torus_diameter_links(double side, double dimensions)
{
    return dimensions * floor(side / 2);
}

double estimate_fiber_round_trip_s(double distance_km)
{
    return 2 * distance_km / FIBER_KM_PER_S;
}
