# Which of five fabrics is fastest for all-reduce and for all-to-all, and at what cost?
#
# 128 H100s in 16 servers, on a fat tree, a torus, a dragonfly, rails, and rails with no spines.
# The basis is equal bandwidth: each fabric's links are scaled until a GPU has 400 Gb/s into it.
# The all-reduce's rings go to neighbours, so on the torus and the dragonfly a server's traffic
# crowds onto a few links. All-to-all spreads well over the dragonfly, but takes several hops on the
# torus, which is by far the cheapest. Rail-only crosses rails over NVLink, and keeps up with the fat
# tree at about a third of its cost.
#
# Try: weft topo topology-race   (counts, bisection and parts, with no simulation)
#      bandwidth_per_gpu taken out (equal link rate), or budget_usd: 700000 in its place (equal cost)
name: topology-race
node: h100
network: ib-ndr
sweep:
  workload:
    allreduce: [{op: allreduce, algorithm: hierarchical, size: 64MB}]
    alltoall: [{op: alltoall, algorithm: direct, size: 32MB}]
  fabric:
    fat-tree: {topology: fat-tree, radix: 8, bandwidth_per_gpu: 400Gbps}
    torus: {topology: torus, dims: [4, 4], bandwidth_per_gpu: 400Gbps}
    dragonfly:
      topology: dragonfly
      groups: 4
      switches_per_group: 4
      nodes_per_switch: 1
      global_links: 4
      uplink_rate: 800Gbps
      bandwidth_per_gpu: 400Gbps
    rail: {topology: rail, nodes: 16, bandwidth_per_gpu: 400Gbps}
    rail-only: {topology: rail-only, nodes: 16, bandwidth_per_gpu: 400Gbps}
