# How many hearables can share one radio channel before it collapses?
#
# Each device sends a 100-byte update ten times a second on a 2 Mb/s channel with 2,000 slots a
# second. By bytes alone there is room for 200. But senders that do not listen first collide, and
# slotted ALOHA carries at most 1/e of the slots: 73 devices. At 100, updates queue without end.
name: hearables
fabric:
  topology: custom
  vertices:
    - {name: hearable, count: 100}
    - {name: phone}
    - {name: hub, kind: switch}
  links:
    - {from: hearable, to: hub, rate: 2Mbps, latency: 1us, channel: true}
    - {from: hub, to: phone, rate: 1Gbps, latency: 1us}
network: {mtu: 100, header: 25}
workload:
  - {name: updates, op: traffic, to: 100, period: 100ms, size: 100, duration: 10s, deadline: 100ms}
run: {chunk: packet}
sweep:
  workload.updates.from: [0-9, 0-24, 0-49, 0-74, 0-99]
goal: {minimize: ops.updates.completion.time_s.p99}
