# Names that are markup, formulas, long or wide must stay readable text.
name: "</title><script>alert(1)</script> & <img src=x onerror=alert(2)>"
fabric: {topology: leaf-spine, nodes: 16, nodes_per_leaf: 4, oversubscription: 4}
network: roce-100g
workload:
  - {name: "=1+1,\"<b onmouseover=x>", op: send, from: "4-15", to: 0, size: 4MB, deadline: 1ms}
  - {name: "梯度同步 🚀", op: allreduce, size: 8MB}
  - {name: a-name-that-goes-on-and-on-for-far-longer-than-any-label-has-room-for, op: permutation, size: 1MB}
