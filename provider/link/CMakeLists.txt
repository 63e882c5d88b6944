target_sources(ibat_core PRIVATE
  verbs.c verbs_device.c verbs_groups.c verbs_handles.c verbs_queue.c verbs_routes.c)
target_sources(ibat_core PRIVATE soft.c soft_fabric.c soft_ring.c)
target_sources(ibat_core PRIVATE capture.c capture_link.c)
