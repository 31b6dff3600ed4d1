# Which all-reduce is fastest for 16 GB of gradients on 64 H100s over InfiniBand NDR?
#
# Eight servers of eight GPUs, each GPU with its own 400 Gb/s NIC. One ring leaves each server by a
# single NIC, so seven of eight stand idle. The tree sends the whole buffer at each of its 12 steps.
# Hierarchical reduces over NVLink first, then runs a ring on each rail, so all eight NICs work.
#
# Try: --set workload.grads.channels=auto   (a ring for each NIC)
#      --set workload.grads.size=1KB        (latency binds, and the ring loses)
name: gradient-sync
node: h100
fabric:
  topology: rail
  nodes: 8
network: ib-ndr
workload:
  - {name: grads, op: allreduce, size: 16GB}
sweep:
  workload.grads.algorithm: [ring, tree, hierarchical]
