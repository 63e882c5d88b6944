ibat_layer(rdma
  gid_survey.c
  gid_table.c
  verbs_device.c
)
