ibat_layer(capture
  capture.c
)
