# How much slower is an exchange when part of its traffic has to leave the server?
#
# Each of 64 H100s sends 100 MB, part to a GPU in its own server and the rest to one in another. The
# NIC has about an eighth of NVLink's payload rate. Up to a tenth of the bytes can leave for free,
# since the NIC works beside NVLink. Past that, the NIC alone sets the time.
#
# Try: --set network=ib-xdr   (twice the NIC's rate halves the cliff)
#      weft run distance-cliff
name: bandwidth-cliff
node: h100
fabric:
  topology: rail
  nodes: 8
network: ib-ndr
workload:
  - {name: exchange, op: permutation, size: 100MB, off_node: 0%, off_node_by: bytes}
sweep:
  workload.exchange.off_node: [0%, 5%, 10%, 25%, 50%, 75%, 100%]
