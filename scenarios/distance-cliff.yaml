# How does bandwidth fall as the two ends of an exchange move apart?
#
# 256 H100s on three tiers, each tier 2:1 oversubscribed. Two equal blocks of GPUs swap 32 MB a
# pair: within a server, between servers on one leaf, between leaves of one pod, and between pods.
# Leaving the server is the cliff, at about 8 times. Each tier above the leaf doubles the time again.
#
# Try: --set fabric.oversubscription=1 --set fabric.pod_oversubscription=1   (only the cliff is left)
name: distance-cliff
node: h100
fabric:
  topology: leaf-spine
  nodes: 32
  nodes_per_leaf: 4
  oversubscription: 2
  nodes_per_pod: 16
  pod_oversubscription: 2
network: ib-ndr
workload:
  - {name: swap, op: sendrecv, size: 32MB}
sweep:
  distance:
    server: {workload.swap.ranks: 0-7, workload.swap.stride: 4}
    leaf: {workload.swap.ranks: 0-15, workload.swap.stride: 8}
    pod: {workload.swap.ranks: 0-63, workload.swap.stride: 32}
    cluster: {workload.swap.ranks: 0-255, workload.swap.stride: 128}
