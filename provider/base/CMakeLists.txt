ibat_layer(base
  event_clock.c
  log.c
  log_limit.c
  mailbox.c
  thread.c
  why.c
)
