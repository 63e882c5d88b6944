ibat_library(ibat-provider MAP libibat-provider.map PARTS ibat_core
  SOURCES control_loop.c frames.c provider.c restart.c successor.c)
target_link_libraries(ibat-provider_static INTERFACE ${IBAT_DEPS_LDFLAGS})
ibat_pkg_config(ibat-provider "The IBAT provider, for embedding" "" "-libat-provider"
  ${IBAT_DEPS_LDFLAGS})

add_executable(ibatd ibatd.c privileges.c systemd.c)
target_link_libraries(ibatd PRIVATE ibat-provider)
install(TARGETS ibatd)
