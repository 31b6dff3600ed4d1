# What happens when 64 senders write to one receiver at once?
#
# The receiver's link sets the time: 64 x 2 MB at 100 Gb/s, whatever the network does. What differs
# is the price. With PFC alone the switch fills and pauses every sender. DCTCP's window keeps the
# queue a tenth as deep, with no pause. With neither, the buffer overflows and packets are resent.
name: incast
fabric: {topology: switch, nodes: 65}
network: hpcc-paper
workload:
  - {name: burst, op: send, from: 1-64, to: 0, size: 2MB}
run: {chunk: packet}
sweep:
  defence:
    pfc: {network.flow_control: pfc}
    dctcp: {network.congestion_control: dctcp}
    nothing: {network.flow_control: none}
goal: {minimize: network.peak_queue_bytes}
