# A training step with every kind of traffic that a dense model has, and its ranks' timeline.
node: h100
fabric: {topology: rail, nodes: 4}
network: ib-ndr
workload:
  - {name: step, op: training, model: {preset: llama3-8b, layers: 4}, tp: 8, pp: 2, micro_batches: 4}
