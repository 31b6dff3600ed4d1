# 4 GH200 superchips, each with its own NIC, as in CSCS's Alps
# Assumptions: the GPU has the H100's NVLink, peaks and fitted figures, and a switch that cannot reduce
# stands in for the node's full mesh. One pair alone really gets a third of the rate.
preset: h100
gpus: 4 # CSCS's documentation (eth-cscs/cscs-docs, docs/alps/hardware.md)
nvlink: {nvls: false} # there is no NVSwitch, by the same page
memory: 96GB # the smaller of the two parts, with HBM3
memory_rate: 4000GB/s # an assumption, a little above the 3,705 GB/s measured in mredenti/PowerCapping
nccl:
  cpu: arm
  nic_behind_cpu: true # the same site sets NCCL_NET_GDR_LEVEL=PHB, and turns LL128 off (nccl_env_vars)
