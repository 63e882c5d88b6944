ibat_layer(acm
  acm_message.c
  acm_place.c
  acm_server.c
)
