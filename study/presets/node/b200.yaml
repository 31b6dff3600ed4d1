# 8 B200 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
gpus: 8
nvlink:
  rate: 900GB/s # the book's 1800 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 78.0% # fitted
  nvls: true # NCCL uses it from Hopper on
memory_rate: 8000GB/s # the book
tflops: 2250 # the book
launch: 7.8us # fitted
nccl: # fitted
  generation: blackwell
  cpu: intel
  ll: {hop: 0.75us, network_hop: 6us, channel_rate: 12GB/s}
  ll128: {hop: 3us, network_hop: 9us, channel_rate: 22GB/s}
  simple: {hop: 4us, network_hop: 16us, channel_rate: 28GB/s}
  slice: 3us
  tree_efficiency: 80%
  nvls: {hop: 7us, chunk: 5.8us, efficiency: 87.0%, tree_efficiency: 92%}
  p2p:
    hop: 2us
    network_hop: 20us
    post: 1us # not fitted: NCCL's own figure for this CPU
    efficiency: 95%
    network_efficiency: 91%
