target_sources(ibat_core PRIVATE held.c nic.c nic_announce.c nic_dhcp.c nic_multicast.c
  nic_translate.c nic_unicast.c)
target_sources(ibat_core PRIVATE coalesce.c datapath.c forwarding.c live_table.c receive.c reports.c
  segment.c transmit.c vigil.c)
