# How much does a hierarchical all-reduce gain as the GPUs in a node fall from 8 to 1?
#
# There are 64 GPUs throughout, each with its own NIC. Reducing inside a node first leaves each NIC
# a share of the buffer: an eighth with 8 GPUs a node, a half with 2. With one GPU a node there is
# nothing to reduce locally, and hierarchical is the flat ring.
name: hierarchy-gain
node: h100
fabric:
  topology: switch
  gpus: 64
network: ib-ndr
workload:
  - {name: grads, op: allreduce, size: 16GB}
sweep:
  node.gpus: [8, 4, 2, 1]
  workload.grads.algorithm: [ring, hierarchical]
