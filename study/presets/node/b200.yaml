# 8 B200 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 900GB/s # the book's 1800 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 80.2% # NCCL counts on 721.8 GB/s (src/graph/topo.h)
  nvls: true # NCCL uses it from Hopper on
memory_rate: 8000GB/s # the book
tflops: 2250 # the book
launch: 8.1us # fitted
nccl: # fitted
  generation: blackwell
  cpu: intel
  ll: {hop: 0.75us, network_hop: 6.4us, channel_rate: 13GB/s}
  ll128: {hop: 4.5us, network_hop: 13us, channel_rate: 23GB/s}
  simple: {hop: 5.2us, network_hop: 24us, channel_rate: 45GB/s}
  slice: 2us
  tree_efficiency: 85%
  nvls: {hop: 5.4us, chunk: 0.91us, efficiency: 85.8%, tree_efficiency: 93%}
  p2p:
    hop: 2.7us
    network_hop: 29us
    post: 1us # not fitted: NCCL's own figure for this CPU
    efficiency: 92%
    network_efficiency: 90%
