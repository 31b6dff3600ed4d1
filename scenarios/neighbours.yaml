# When does one training job slow down its neighbour?
#
# Two jobs of four servers each train Llama-3-8B, on two leaves with 4:1 uplinks. Packed, each job
# has a leaf to itself and takes exactly as long as it would alone. Spread, each has two servers on
# each leaf, and the gradients of both cross the same uplinks.
#
# Try: --set jobs.blue.start=100ms   (out of step, they meet less)
name: neighbours
node: h100
fabric: {topology: leaf-spine, nodes: 8, nodes_per_leaf: 4, oversubscription: 4}
network: ib-ndr
jobs:
  - {name: red, gpus: 32}
  - {name: blue, gpus: 32}
workload:
  - {name: red-step, job: red, op: training, model: llama3-8b, tp: 8, algorithm: ring}
  - {name: blue-step, job: blue, op: training, model: llama3-8b, tp: 8, algorithm: ring}
sweep:
  placement:
    packed: {jobs.red.placement: packed, jobs.blue.placement: packed}
    spread: {jobs.red.placement: spread, jobs.blue.placement: spread}
