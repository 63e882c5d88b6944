target_sources(ibat_core PRIVATE kernel_backend.c kernel_probe.c roce_hops.c roce_path.c
  roce_resolver.c)
target_sources(ibat_core PRIVATE
  answer.c endpoints.c lookup.c pace.c path_cache.c resolver.c routes.c solicit.c)
