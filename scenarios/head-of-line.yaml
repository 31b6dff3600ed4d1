# Why is a flow slow when its own receiver is idle?
#
# Rank 16 is the target of an incast. The victim, 4 to 17, never uses the congested port, but shares
# the trunk between the leaves with four of the senders. PFC pauses the trunk as a whole, so the
# victim waits behind them. In a traffic class of its own it has its own pause state, and goes by.
name: head-of-line
fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 16, oversubscription: 16}
network:
  rate: 400Gbps
  latency: 1us
  pfc: {xoff: 256KB, xon: 240KB}
workload:
  - {name: victim, op: send, from: 4, to: 17, size: 1MB, start: 200us}
  - {name: incast, op: send, from: "0-3,18-29", to: 16, size: 8MB}
run: {chunk: packet}
sweep:
  workload.victim.traffic_class: [0, 1]
goal: {minimize: ops.victim.time_s}
