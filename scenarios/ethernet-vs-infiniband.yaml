# At the same 400 Gb/s, why is InfiniBand faster than Ethernet, and what closes the gap?
#
# 32 servers of one GPU, scattered over a non-blocking leaf-spine, run one ring all-reduce. RoCE
# hashes each connection onto one path. Some collide on an uplink, and the ring runs at the pace of
# its slowest hop. InfiniBand's adaptive routing uses every path. More queue pairs make collisions
# milder, and spraying packets removes them. So the gap is mostly routing; the rest is latency.
#
# Hashes are luck, so each point runs with five seeds.
name: ethernet-vs-infiniband
fabric:
  topology: leaf-spine
  nodes: 32
  nodes_per_leaf: 4
  placement: random
workload:
  - {name: grads, op: allreduce, algorithm: ring, size: 48MB}
run: {seeds: 5}
sweep:
  network:
    infiniband: ib-ndr
    roce: roce-400g
    roce-8-queue-pairs: {preset: roce-400g, queue_pairs: 8}
    roce-sprayed: {preset: roce-400g, routing: spray}
