# Size against algorithm: the frontier, its crossovers and the bandwidth.
node: a100
fabric: {topology: rail, nodes: 2}
network: ib-hdr
workload:
  - {name: grads, op: allreduce}
sweep:
  workload.grads.size: 1kB..100MB factor 10
  workload.grads.algorithm: [ring, tree, hierarchical]
