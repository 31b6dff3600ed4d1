# Which congestion control keeps short flows fast while long ones fill the links?
#
# Bulk transfers of 2 MB load an oversubscribed fabric, and 10 KB requests cross it meanwhile. DCQCN
# acts only once a queue has grown past its marking threshold, and the requests wait in that queue.
# HPCC reads each hop's load and holds it at 95%, so queues stay near empty and the tail is short.
name: dcqcn-vs-hpcc
fabric: {topology: leaf-spine, nodes: 32, nodes_per_leaf: 8, oversubscription: 2}
network: hpcc-paper
workload:
  - {name: requests, op: traffic, load: 2%, size: 10KB, duration: 2ms}
  - {name: bulk, op: traffic, load: 40%, size: 2MB, duration: 2ms}
run: {chunk: packet, seeds: 5}
sweep:
  network.congestion_control: [dcqcn, hpcc]
goal: {minimize: ops.requests.completion.time_s.p99}
