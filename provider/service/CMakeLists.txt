target_sources(ibat_core PRIVATE registry_keys.c registry_requests.c registry_settings.c)
target_sources(ibat_core PRIVATE kernel_interfaces.c kernel_ipoib_adapter.c roce_adapter.c
  roce_settings.c)
target_sources(ibat_core PRIVATE capture_requests.c)
