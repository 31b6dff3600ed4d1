# 8 H100 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 450GB/s # the book's 900 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 82.5% # fitted
  nvls: true # NCCL uses it from Hopper on
memory_rate: 3350GB/s # the book
tflops: 989 # the book
launch: 4.8us # fitted
nccl: # fitted
  generation: hopper
  cpu: intel
  ll: {hop: 0.3us, network_hop: 6us, channel_rate: 10GB/s}
  ll128: {hop: 1.2us, network_hop: 9us, channel_rate: 25GB/s}
  simple: {hop: 2.5us, network_hop: 16us, channel_rate: 30GB/s}
  slice: 2.5us
  tree_efficiency: 80%
  nvls: {hop: 4us, chunk: 2.8us, efficiency: 87.5%, tree_efficiency: 92%}
  p2p:
    hop: 2us
    network_hop: 20us
    post: 1us # not fitted: NCCL's own figure for this CPU
    efficiency: 95%
    network_efficiency: 91%
