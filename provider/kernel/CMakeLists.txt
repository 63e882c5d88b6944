ibat_layer(kernel
  kernel_backend.c
  kernel_probe.c
  roce_hops.c
  roce_path.c
  roce_resolver.c
)
