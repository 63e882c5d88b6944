target_sources(ibat_core PRIVATE held.c nic.c nic_announce.c nic_dhcp.c nic_multicast.c
  nic_translate.c nic_unicast.c)
