# Does a mixture of experts train faster on rails or on a fat tree, when both are oversubscribed?
#
# Two Mixtral layers with 64 experts, one on each GPU. Each layer exchanges tokens twice in each
# pass. Sent directly, most of them change rail or leaf, and queue for the 4:1 uplinks. With pxn a
# token first crosses NVLink to the rail of its expert. On rails it then needs no uplink at all; on
# the fat tree, where a leaf holds one server, it still does.
#
# Try: --set workload.step.skew=0.5   (popular experts hold every layer up)
name: expert-alltoall
node: h100
network: ib-ndr
workload:
  - name: step
    op: training
    model: {preset: mixtral-8x7b, layers: 2, experts: 64, vocabulary: 0}
    ep: 64
run: {chunk: 128KiB}
sweep:
  fabric:
    rail: {topology: rail, nodes: 8, oversubscription: 4}
    fat-tree: {topology: fat-tree, radix: 16, nodes: 8, oversubscription: 4}
  workload.step.algorithm: [direct, pxn]
