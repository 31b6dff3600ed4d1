# The browser test sets the fabric, to see each shape drawn.
node: a100
network: roce-200g
workload:
  - {name: shuffle, op: permutation, size: 1MB}
