name: collectives
node:
  preset: h100
  gpus: 4
  nics: 2
  nvlink: {rate: 450GB/s, latency: 250ns}
  reduce_rate: 500GB/s
fabric: {topology: rail, nodes: 4, nodes_per_leaf: 2, oversubscription: "2:1", placement: random}
network: {preset: ib-ndr, routing: spray, sharp: true}
workload:
  - {name: grads, op: All_Reduce, algorithm: ring, channels: auto, size: 1MiB, compression: 2,
     overlap: 30%, estimate: 50us, deadline: 1ms}
  - {name: wait, op: compute, time: 1.5µs, after: grads, repeat: 2}
  - {op: allgather, size: 64KB, ranks: "0-3,8-11", after: [grads, wait]}
  - {op: reducescatter, size: 64KB, ranks: [0, 4, 8, 12], start: 10us}
  - {op: alltoall, size: 64KB, ranks: all}
  - {op: broadcast, size: 4096, root: 3}
  - {op: reduce, size: 4096, root: 3, algorithm: tree}
run: {chunk: 16KiB, seed: 7, time_limit: 1s}
