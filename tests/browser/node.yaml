# The server that allreduce.log is compared with.
name: one-server
node: h100
