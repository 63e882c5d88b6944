target_sources(ibat_core PRIVATE kernel_ipoib.c verbs_port.c)
