# Why does Llama-3-70B on 1,024 GPUs spend about 60% of its step in all-reduce, and what fixes it?
#
# Each server is one tensor group, so a gradient ring visits 32 servers. Scattered at random, nearly
# every hop of it leaves the leaf, whose 32 NICs share two uplinks. The GPUs finish their backward
# pass and wait. Packing the job keeps three hops in four inside a leaf, and costs nothing. A
# non-blocking fabric hides the gradients behind the backward pass wherever the job lands.
#
# Try: --set workload.step.micro_batches=16   (more compute for the same gradients)
name: bisection-choke
node: h100
fabric: {topology: leaf-spine, nodes: 128, nodes_per_leaf: 4}
network: ib-ndr
workload:
  - {name: step, op: training, model: llama3-70b, tp: 8, pp: 4, micro_batches: 4, algorithm: ring}
sweep:
  design:
    choked: {fabric.oversubscription: 16, fabric.placement: random}
    packed: {fabric.oversubscription: 16, fabric.placement: packed}
    non-blocking: {fabric.oversubscription: 1, fabric.placement: random}
