# Can AR glasses offload their frames to an edge server over 5G, within 50 ms?
#
# The glasses send a 20 KB frame 30 times a second, which uses a tenth of the uplink. The radio adds
# between 10 and 100 ms to each packet, and a frame has arrived only when its slowest packet has. So
# the tail sets the delay, not the mean, and ten times the bandwidth changes almost nothing.
name: ar-glasses
fabric:
  topology: custom
  vertices:
    - {name: glasses}
    - {name: edge}
    - {name: tower, kind: switch}
  links:
    - {from: glasses, to: tower, rate: 50Mbps, latency: 10ms, jitter: 90ms}
    - {from: tower, to: edge, rate: 10Gbps, latency: 1ms}
network: {mtu: 1400, header: 60}
workload:
  - {name: frames, op: traffic, from: 0, to: 1, period: 33ms, size: 20KB, duration: 30s, deadline: 50ms}
run: {chunk: packet}
sweep:
  radio:
    today: {fabric.links.0.rate: 50Mbps}
    more-bandwidth: {fabric.links.0.rate: 500Mbps}
    less-jitter: {fabric.links.0.jitter: 20ms}
goal: {minimize: ops.frames.completion.time_s.p99}
