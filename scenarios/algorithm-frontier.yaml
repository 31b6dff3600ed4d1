# Which all-reduce wins at each gradient size from 0.1 to 80 GB, on 64 H100s?
#
# Of the three textbook algorithms, hierarchical wins throughout, because it alone uses every NIC.
# A ring for each NIC uses them all too, and keeps NVLink and the network busy at once, but pays the
# latency of 126 steps. It overtakes hierarchical once the message is large enough to hide those.
#
# Try: --set sweep.workload.grads.size=1KB..100MB   (the tree's range)
#      --out frontier                               (the plot, with the crossover marked)
name: algorithm-frontier
node: h100
fabric:
  topology: rail
  nodes: 8
network: ib-ndr
workload:
  - {name: grads, op: allreduce}
sweep:
  workload.grads.size: [100MB, 300MB, 1GB, 4GB, 16GB, 80GB]
  schedule:
    ring: {workload.grads.algorithm: ring}
    tree: {workload.grads.algorithm: tree}
    hierarchical: {workload.grads.algorithm: hierarchical}
    ring-per-nic: {workload.grads.algorithm: ring, workload.grads.channels: auto}
