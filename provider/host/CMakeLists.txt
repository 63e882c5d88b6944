target_sources(ibat_core PRIVATE gid_survey.c gid_table.c interfaces.c ip_groups.c neighbours.c
  netlink.c netns.c routes.c tap.c)
