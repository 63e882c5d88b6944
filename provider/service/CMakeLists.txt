target_sources(ibat_core PRIVATE registry_keys.c registry_requests.c registry_settings.c)
target_sources(ibat_core PRIVATE kernel_interfaces.c kernel_ipoib_adapter.c roce_adapter.c
  roce_settings.c)
target_sources(ibat_core PRIVATE capture_requests.c)
target_sources(ibat_core PRIVATE acm_message.c acm_place.c acm_server.c answer_writer.c publisher.c)
target_sources(ibat_core PRIVATE
  adapter.c adapter_set.c choose.c connection.c dispatch.c operations.c reports.c server.c
  own_link.c passive_adapter.c tap_adapter.c)

ibat_library(ibat-provider MAP libibat-provider.map PARTS ibat_core SOURCES provider.c)
target_link_libraries(ibat-provider_static INTERFACE ${IBAT_DEPS_LDFLAGS})
ibat_pkg_config(ibat-provider "The IBAT provider, for embedding" "" "-libat-provider"
  ${IBAT_DEPS_LDFLAGS})

add_executable(ibatd ibatd.c privileges.c systemd.c)
target_link_libraries(ibatd PRIVATE ibat-provider)
install(TARGETS ibatd)
