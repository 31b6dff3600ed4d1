format: 1
fabric:
  topology: leaf-spine
  gpus: 8
  nodes_per_leaf: 4
  uplink_rate: 200 Gb/s
network:
  rate: 100Gbps
  latency: 1us
  mtu: 1000
  header: 48
  buffer: 16MiB
  flow_control: pfc
  pfc: {xoff: 200KB, xon: 150KB, watchdog: 10ms}
  ecn: {kmin: 20KB, kmax: 100KB, pmax: 0.2}
  congestion_control: dcqcn
  routing: ecmp
  ack_every: 4
  queue_pairs: 2
workload:
  - {op: send, from: 1-3, to: 0, size: 100KB}
  - {op: permutation, size: 10KB, off_node: 100%}
  - {op: sendrecv, size: 10KB}
faults:
  - {kind: slow-nic, rank: 0, rate: 10Gbps, at: 1us, until: 20us}
  - {kind: link-down, link: leaf0->spine0, until: 5us}
  - {kind: loss, probability: 1e-6}
run: {chunk: packet}
