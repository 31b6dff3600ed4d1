# How much overlap and compression bring a gradient sync on 100G Ethernet under a 1 s deadline?
#
# One ring needs about 2.5 s for 16 GB. `overlap` hides a share of that behind the backward pass,
# and `compression` divides the bytes; the deadline is judged on the time left exposed. Neither 30%
# overlap nor 2:1 compression is enough alone, but together they are. Both are assumptions:
# that the overlap can be scheduled, and that compression does not harm convergence.
name: sync-deadline
node: h100
fabric:
  topology: switch
  nodes: 8
network:
  preset: ethernet-100g
  flow_control: pfc # lossless, so that only rate and latency matter
  congestion_control: none
workload:
  - {name: grads, op: allreduce, algorithm: ring, size: 16GB, deadline: 1s}
sweep:
  workload.grads.compression: [1, 2, 4]
  workload.grads.overlap: [0%, 30%, 60%]
