target_sources(ibat_core PRIVATE event_clock.c log.c mailbox.c thread.c why.c)
