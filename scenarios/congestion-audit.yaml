# Under repeated incast, which congestion controls avoid pauses, and what does each cost in time?
#
# Sixteen ranks on four leaves write to one, three times over. PFC alone is as fast as the link
# allows, but pauses the fabric. The goal asks for the fastest control that sends no pause at all.
name: congestion-audit
fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 8}
network: {preset: hpcc-paper, buffer: 8MB}
workload:
  - {name: gather, op: send, from: "1-4,8-11,16-19,24-27", to: 0, size: 2MB, repeat: 3}
run: {chunk: packet}
sweep:
  network.congestion_control: [none, dcqcn, timely, dctcp, hpcc]
goal:
  minimize: time_s
  at_most: {network.pauses: 0}
