target_sources(ibat_core PRIVATE client.c)
