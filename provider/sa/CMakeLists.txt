ibat_layer(sa
  client.c
)
