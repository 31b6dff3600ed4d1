# A GB200 tray of 4 GPUs, each with its own NIC; 18 trays form a rack, one NVLink domain
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
# "Fitted" is to the published nccl-tests runs that docs/validation.md lists.
# The fitted figures are shared with the B200.
gpus: 4
nvlink:
  rate: 900GB/s # the book's 1800 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 78.0% # fitted
  nvls: true # NCCL uses it from Hopper on
  nodes_per_domain: 18 # the 72 GPUs of an NVL72 rack
memory_rate: 8000GB/s # the book's B200
tflops: 2500 # the book's 180 PFLOP/s a rack, over 72
launch: 7.8us # fitted
nccl: # fitted
  generation: blackwell
  cpu: arm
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
