target_sources(ibat_core PRIVATE arp.c classify.c ip_packet.c)
