#include "workload/end_points.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/map.h"
#include "workload/node_links.h"

enum way {
    WAY_OUT,
    WAY_IN,
};

/* One way through a GPU's link to its peers, or through a NIC. */
struct end_point {
    const struct link_class *link; /* NULL if nothing limits it */
    double rate_Bps;               /* that the software reaches */
    int64_t done_ps;               /* its first start, plus the work booked since */
};

struct end_points {
    const struct site *site;
    const struct layout *layout;
    const struct schedule_facts *facts;
    struct end_point *list;
    size_t count, capacity;
    struct map by_key;
};

struct end_points *end_points_create(const struct site *site,
                                     const struct planned_collective *planned)
{
    struct end_points *ends = malloc(sizeof *ends);
    if (ends) {
        *ends = (struct end_points){.site = site,
                                    .layout = &planned->group->layout,
                                    .facts = schedule_facts(planned->schedule)};
    }
    return ends;
}

void end_points_destroy(struct end_points *ends)
{
    if (ends) {
        free(ends->list);
        map_free(&ends->by_key);
        free(ends);
    }
}

static bool is_networked(const struct end_points *ends, const struct transfer *transfer)
{
    return ends->layout->seats[transfer->from].domain != ends->layout->seats[transfer->to].domain;
}

/* A relayed send leaves by the NIC on the receiver's rail, which is taken to be like that one. */
static const struct seat *nic_seat(const struct end_points *ends, const struct transfer *transfer,
                                   enum way way)
{
    return &ends->layout
                ->seats[way == WAY_IN || transfer->via_rail ? transfer->to : transfer->from];
}

static uint64_t key_of(const struct end_points *ends, const struct transfer *transfer, enum way way)
{
    uint32_t member = way == WAY_OUT ? transfer->from : transfer->to;
    if (!is_networked(ends, transfer)) {
        return map_pair(member, way);
    }
    return map_pair(ends->layout->seats[member].domain,
                    2 * (nic_seat(ends, transfer, way)->rail + 1) + way);
}

static struct end_point open_end(const struct end_points *ends, const struct transfer *transfer,
                                 enum way way, int64_t now_ps)
{
    const struct fabric *fabric = ends->site->fabric;
    uint32_t nic = nic_seat(ends, transfer, way)->nic;
    struct joint_link end = {0};
    if (!is_networked(ends, transfer)) {
        uint32_t rank = ends->layout->seats[way == WAY_OUT ? transfer->from : transfer->to].rank;
        end = joint_link_of(fabric, fabric->rank_vertex[rank],
                            ends->layout->has_nvlink ? MEDIUM_NVLINK : MEDIUM_PCIE);
        end.rate_Bps *= 1 - ends->facts->local_end_loss;
    } else if (nic != NO_INDEX) {
        end = joint_link_of(fabric, nic, MEDIUM_NETWORK);
        end.rate_Bps *= 1 - ends->facts->network_end_loss;
    }
    return (struct end_point){end.link, end.rate_Bps, now_ps};
}

bool end_points_start(struct end_points *ends, const struct transfer *transfer, int64_t now_ps)
{
    for (enum way way = WAY_OUT; way <= WAY_IN; way++) {
        uint64_t key = key_of(ends, transfer, way);
        if (map_get(&ends->by_key, key) != NO_INDEX) {
            continue;
        }
        if (!ARRAY_RESERVE(ends->list, ends->capacity, ends->count + 1) ||
            !map_put(&ends->by_key, key, (uint32_t)ends->count)) {
            return false;
        }
        ends->list[ends->count++] = open_end(ends, transfer, way, now_ps);
    }
    return true;
}

int64_t end_points_finish(struct end_points *ends, const struct transfer *transfer,
                          int64_t start_ps)
{
    const struct network_spec *network = ends->site->network;
    int64_t bytes = transfer->bytes + transfer->padding_bytes, done_ps = 0;
    double header_bytes = (double)(divide_up(bytes, network->mtu_bytes) * network->header_bytes);
    for (enum way way = WAY_OUT; way <= WAY_IN; way++) {
        uint32_t index = map_get(&ends->by_key, key_of(ends, transfer, way));
        if (index >= ends->count || !ends->list[index].link) {
            continue;
        }
        struct end_point *end = &ends->list[index];
        int64_t work_ps =
            s_to_ps(link_wire_bytes(end->link, (double)bytes, header_bytes) / end->rate_Bps);
        end->done_ps = MIN(end->done_ps + work_ps, TIME_MAX_PS);
        done_ps = MAX(done_ps, MAX(end->done_ps, start_ps + work_ps));
    }
    /* The layout's latency is that of the plain path, which a relay cuts short. */
    return done_ps + (transfer->via_rail
                          ? ends->layout->leaf_latency_ps
                          : layout_latency_ps(ends->layout, transfer->from, transfer->to));
}
