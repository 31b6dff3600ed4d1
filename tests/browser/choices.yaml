# Two choices with a price, over seeds: bars with intervals, the grid and the Pareto front.
fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 8}
network: {rate: 100Gbps, latency: 1us}
workload:
  - {name: shuffle, op: permutation, size: 1MB}
run: {seeds: 3}
sweep:
  fabric.oversubscription: [1, 4]
  network.routing: [ecmp, spray, adaptive]
