target_sources(ibat_core PRIVATE arp.c classify.c dhcp.c ip_packet.c nd.c ud_packet.c)
target_sources(ibat_core PRIVATE checksum.c)
target_sources(ibat_core PRIVATE checksum_engine.c)
target_sources(ibat_core PRIVATE guid_mac.c sa_mad.c)
