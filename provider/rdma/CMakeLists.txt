ibat_layer(rdma
  gid_cache.c
  gid_table.c
  verbs_device.c
)
