# 8 A100 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 300GB/s # the book's 600 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 80.0% # NCCL counts on 240 GB/s (src/graph/topo.h)
memory_rate: 2039GB/s # the book, for the 80 GB part
tflops: 312 # the book
launch: 10us # fitted
nccl: # fitted
  generation: ampere
  cpu: amd
  ll: {hop: 0.3us, network_hop: 6.4us, channel_rate: 6.5GB/s}
  ll128: {hop: 2us, network_hop: 13us, channel_rate: 13GB/s}
  simple: {hop: 4us, network_hop: 24us, channel_rate: 18GB/s}
  slice: 3us
  tree_efficiency: 95%
  p2p:
    hop: 3.5us
    network_hop: 29us
    post: 2us # not fitted: NCCL's own figure for this CPU
    efficiency: 92%
    network_efficiency: 90%
