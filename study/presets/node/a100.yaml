# 8 A100 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 300GB/s # the book's 600 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 77.0% # fitted
memory_rate: 2039GB/s # the book, for the 80 GB part
tflops: 312 # the book
launch: 9us # fitted
nccl: # fitted
  generation: ampere
  cpu: amd
  ll: {hop: 0.3us, network_hop: 6us, channel_rate: 8GB/s}
  ll128: {hop: 1.7us, network_hop: 9us, channel_rate: 16GB/s}
  simple: {hop: 3us, network_hop: 16us, channel_rate: 18GB/s}
  slice: 3us
  tree_efficiency: 80%
  p2p:
    hop: 2.5us
    network_hop: 20us
    post: 2us # not fitted: NCCL's own figure for this CPU
    efficiency: 95%
    network_efficiency: 91%
