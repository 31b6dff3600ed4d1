# One NIC is slow: how far do its pauses spread, and who suffers?
#
# Rank 0's NIC drains at a tenth of its rate, while four ranks on other leaves write to it. Its
# pauses climb to the spines and come down into every leaf, where they hold back an unrelated job
# that never talks to rank 0. The result names the root, the tree and the victims.
#
# Try: --set network.congestion_control=hpcc   (its windows all but end the pauses)
name: pfc-storm
fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 8, oversubscription: 4}
network:
  rate: 100Gbps
  latency: 1us
  pfc: {xoff: 512KB, xon: 480KB}
workload:
  - {name: bystanders, op: alltoall, ranks: "1-7,9-15,17-23", size: 8MB, start: 1ms}
  - {name: writes, op: send, from: "8,16,24,25", to: 0, size: 10MB}
faults:
  - {kind: slow-nic, rank: 0, rate: 10Gbps}
run: {chunk: packet}
