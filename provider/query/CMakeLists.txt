ibat_layer(query
  choose.c
  confirm.c
  dispatch.c
)
