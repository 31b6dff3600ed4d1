# When 50 drones report to one hub, does a bigger buffer help them meet a 10 ms deadline?
#
# Each drone sends a 200-byte position every 20 ms, which must arrive within 10 ms. They also upload
# video in bursts, over the hub's one 1 Gb/s link. A deep buffer drops nothing, but the positions
# wait behind all the video in it: buffer bloat. A shallow one keeps the wait short but loses
# packets. Marking early, so that the video slows down, gives the short wait without the loss.
name: drone-swarm
fabric:
  topology: custom
  vertices:
    - {name: drone, count: 50}
    - {name: base}
    - {name: hub, kind: switch}
  links:
    - {from: drone, to: hub, rate: 100Mbps, latency: 100us}
    - {from: hub, to: base, rate: 1Gbps, latency: 10us}
network: {mtu: 1460, header: 78, flow_control: none, retransmission: selective, retransmit_timeout: 200ms}
workload:
  - {name: positions, op: traffic, from: 0-49, to: 50, period: 20ms, size: 200, duration: 400ms, deadline: 10ms}
  - {name: video, op: send, from: 0-49, to: 50, size: 500KB, start: 50ms}
run: {chunk: packet}
sweep:
  hub:
    deep-buffer: {network.buffer: 32MB}
    shallow-buffer: {network.buffer: 256KB}
    early-marks:
      network.buffer: 32MB
      network.congestion_control: dctcp
      network.dctcp: {min_rate: 1Mbps, step: 1Mbps}
      network.ecn: {kmin: 5KB}
goal: {minimize: ops.positions.completion.missed_share}
