/* The closed forms of the Machine Learning Systems book that describe no schedule: crossover
 * sizes, fabric shapes and scaling. Sizes are in bytes, rates in bytes a second, times in seconds.
 */
#pragma once

/* The message that takes as long to send as to arrive. */
double estimate_crossover_bytes(double rate_Bps, double latency_s);
/* The size past which a ring all-reduce beats a binomial tree, for 2 ranks or more; 0 if the ring
 * always wins. The book's is the rough one. */
double estimate_ring_tree_crossover_bytes(double ranks, double rate_Bps, double latency_s);
double estimate_ring_tree_crossover_rough_bytes(double ranks, double rate_Bps, double latency_s);

/* One way, between two halves of the endpoints. */
double estimate_bisection_Bps(double endpoints, double rate_Bps, double oversubscription);
/* The share of its speed that a step keeps when its communication slows by the whole ratio. */
double estimate_oversubscribed_throughput(double communication_share, double oversubscription);

/* A step's time over its time on one rank, when a fixed share of it does not shrink. */
double estimate_step_fraction(double ranks, double residual);

double estimate_fat_tree_hosts(double radix, double tiers);
double estimate_fat_tree_switches(double radix, double tiers);
/* On the longest path. */
double estimate_fat_tree_path_switches(double tiers);
double estimate_torus_bisection_links(double side, double dimensions);
double estimate_torus_diameter_links(double side, double dimensions);
double estimate_fiber_round_trip_s(double distance_km);
