target_sources(ibat_core PRIVATE interfaces.c ip_groups.c neighbours.c netlink.c netns.c routes.c)
target_sources(ibat_core PRIVATE tap.c)
