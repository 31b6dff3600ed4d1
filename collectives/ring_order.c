/* Lays rings over rails.
 *
 * A ring enters a node at one GPU and leaves at another. For the hop to the next node to stay on
 * its rail, the ring must enter that node on the rail by which it left this one. So ring r enters
 * even nodes on rail r and odd ones on rail r + 1, and the last of an odd number on rail r + 2. */
#include "collectives/ring_order.h"

static uint32_t entry_nic(const struct schedule *schedule, uint32_t ring, uint32_t node)
{
    const struct domains *domains = &schedule->domains;
    bool odd_one_out = node + 1 == domains->count && node % 2 == 0 && node > 0;
    return (ring + (odd_one_out ? 2 : node % 2)) % domains->fewest_nics;
}

static uint32_t *visit_domain(const struct schedule *schedule, uint32_t ring, uint32_t node,
                              uint32_t *order)
{
    const struct domains *domains = &schedule->domains;
    const struct domain *domain = &domains->list[node];
    uint32_t entry = domain->nics[entry_nic(schedule, ring, node)];
    uint32_t last = domain->nics[entry_nic(schedule, ring, (node + 1) % domains->count) + 1] - 1;
    if (last == entry) {
        last = (entry + domain->size - 1) % domain->size;
    }
    /* Going the long way round to a neighbour passes each PCIe switch once. */
    uint32_t stride = last == (entry + 1) % domain->size ? domain->size - 1 : 1;
    for (uint32_t i = 0; i < domain->size; i++) {
        uint32_t place = (uint32_t)((entry + (uint64_t)i * stride) % domain->size);
        if (place != last) {
            *order++ = domain->members[place];
        }
    }
    *order++ = domain->members[last];
    return order;
}

bool ring_orders_build(struct schedule *schedule, uint32_t count, bool by_rail,
                       struct ring_orders *orders)
{
    uint32_t ranks = schedule->ranks;
    *orders = (struct ring_orders){
        .count = count,
        .ranks = ranks,
        .rank_at = plan_alloc(schedule, (size_t)count * ranks, sizeof(uint32_t)),
        .position_of = plan_alloc(schedule, (size_t)count * ranks, sizeof(uint32_t)),
    };
    if (!orders->rank_at || !orders->position_of) {
        return false;
    }
    for (uint32_t ring = 0; ring < count; ring++) {
        uint32_t *order = orders->rank_at + (size_t)ring * ranks, *next = order;
        for (uint32_t node = 0; by_rail && node < schedule->domains.count; node++) {
            next = visit_domain(schedule, ring, node, next);
        }
        for (uint32_t position = 0; position < ranks; position++) {
            if (!by_rail) {
                order[position] = position;
            }
            orders->position_of[(size_t)ring * ranks + order[position]] = position;
        }
    }
    return true;
}
