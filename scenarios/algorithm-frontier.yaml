# Which all-reduce wins at each size on 64 H100s, for gradients of 0.1 to 80 GB and below?
#
# From 0.1 to 80 GB bandwidth decides, so the order never changes: hierarchical beats the single
# ring and the tree because it uses every NIC, and a ring for each NIC beats it in turn by keeping
# NVLink and the network busy at once. The crossovers lie far below, where the number of steps
# counts: 12 for the tree, 28 for hierarchical, 126 for a ring.
#
# Try: --out frontier   (the plot, with its crossovers)
name: algorithm-frontier
node: h100
fabric:
  topology: rail
  nodes: 8
network: ib-ndr
workload:
  - {name: grads, op: allreduce}
sweep:
  workload.grads.size: [10kB, 1MB, 10MB, 100MB, 1GB, 16GB, 80GB]
  schedule:
    ring: {workload.grads.algorithm: ring}
    tree: {workload.grads.algorithm: tree}
    hierarchical: {workload.grads.algorithm: hierarchical}
    ring-per-nic: {workload.grads.algorithm: ring, workload.grads.channels: auto}
