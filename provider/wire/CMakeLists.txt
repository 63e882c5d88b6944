target_sources(ibat_core PRIVATE arp.c classify.c ip_packet.c)
target_sources(ibat_core PRIVATE checksum.c)
