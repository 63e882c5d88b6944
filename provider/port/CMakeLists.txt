target_sources(ibat_core PRIVATE kernel_ipoib.c verbs_port.c)
target_sources(ibat_core PRIVATE
  choice.c groups.c mad_channel.c partition.c port.c smp_port.c unmanaged_port.c)
target_sources(ibat_core PRIVATE port_capture.c)
