target_sources(ibat_core PRIVATE registry_keys.c registry_requests.c registry_settings.c)
