ibat_layer(events
  changes.c
  inventory.c
  path_watch.c
)
