ibat_layer(query
  choose.c
  dispatch.c
)
