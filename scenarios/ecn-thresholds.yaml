# Which ECN thresholds stop the pauses without starving the link?
#
# Eight senders share one receiver under DCQCN. Marking early keeps the queue short but cuts rates
# so far that the link idles. Marking late lets the queue reach the pause level first. The goal asks
# for the fastest thresholds that cause no pause. Marks are random, so each point runs three seeds.
name: ecn-thresholds
fabric: {topology: switch, nodes: 9}
network:
  preset: hpcc-paper
  congestion_control: dcqcn
  pfc: {xoff: 300KB}
workload:
  - {name: gather, op: send, from: 1-8, to: 0, size: 4MB}
run: {chunk: packet, seeds: 3}
sweep:
  network.ecn.kmin: [25KB, 100KB, 250KB]
  network.ecn.kmax: [300KB, 800KB, 2400KB, 8MB]
goal:
  minimize: time_s
  at_most: {network.pauses: 0}
