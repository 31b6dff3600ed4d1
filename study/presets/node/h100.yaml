# 8 H100 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 450GB/s # the book's 900 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 82.4% # NCCL counts on 370.8 GB/s (src/graph/topo.h)
  nvls: true # NCCL uses it from Hopper on
memory_rate: 3350GB/s # the book
tflops: 989 # the book
launch: 5.1us # fitted
nccl: # fitted
  generation: hopper
  cpu: intel
  ll: {hop: 0.26us, network_hop: 6.4us, channel_rate: 13GB/s}
  ll128: {hop: 2.3us, network_hop: 13us, channel_rate: 34GB/s}
  simple: {hop: 2.4us, network_hop: 24us, channel_rate: 30GB/s}
  slice: 1.5us
  tree_efficiency: 83%
  nvls: {hop: 3.1us, chunk: 0.36us, efficiency: 87.9%, tree_efficiency: 90%}
  p2p:
    hop: 2.9us
    network_hop: 29us
    post: 1us # not fitted: NCCL's own figure for this CPU
    efficiency: 92%
    network_efficiency: 90%
