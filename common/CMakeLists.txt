# What the client and the provider share. It needs only libc.
add_library(ibat_common OBJECT
  address.c
  arp.c
  cause.c
  nd_message.c
  path_record.c
  read_file.c
  recode.c
  replace_file.c
  unix_socket.c
)
