# How much does the interconnect matter for a 16 GB all-reduce on 64 H100s?
#
# The same gradients cross InfiniBand NDR, 100G Ethernet, and NVLink alone. Ethernet has a quarter
# of NDR's rate, so one ring takes four times as long, and hierarchy is what keeps the sync short.
# With all 64 GPUs in one NVLink domain, as in a rack-scale system, there is no slow level to
# avoid, and the plain ring is as good as any.
name: interconnects
node: h100
fabric:
  topology: switch
  nodes: 8
network: ib-ndr
workload:
  - {name: grads, op: allreduce, size: 16GB}
sweep:
  interconnect:
    ib-ndr: {network: ib-ndr}
    ethernet-100g: # lossless, so that only rate and latency differ
      network: {preset: ethernet-100g, flow_control: pfc, congestion_control: none}
    nvlink: {fabric.topology: nvlink}
  workload.grads.algorithm: [ring, tree, hierarchical]
goal:
  for_each: interconnect # the best algorithm on each
