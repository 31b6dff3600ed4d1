network: roce-400g
workload:
  - {name: grads, op: allreduce, size: 64KB}
run: {seeds: 2}
sweep:
  workload.grads.algorithm: [ring, tree]
  fabric:
    flat: {topology: switch, nodes: 8}
    fat: {topology: fat-tree, radix: 4, nodes: 8}
    cube: {topology: torus, dims: [2, 2, 2]}
goal: {minimize: time_s}
