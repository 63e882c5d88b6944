ibat_layer(acm
  acm_message.c
  acm_server.c
  acm_sockets.c
)
