# 8 B200 GPUs on an NVSwitch, each with its own NIC
# "The book" is Machine Learning Systems and its package mlsysim (harvard-edge/cs249r_book).
gpus: 8
nvlink:
  rate: 900GB/s # the book's 1800 GB/s adds both directions
  latency: 250ns # half of the book's 500 ns from GPU to GPU
  efficiency: 0.76 # fitted to nccl-tests; see docs/validation.md
launch: 7.8us # fitted to nccl-tests
