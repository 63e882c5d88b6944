target_sources(ibat_core PRIVATE registry_keys.c registry_requests.c registry_settings.c)
target_sources(ibat_core PRIVATE kernel_interfaces.c kernel_ipoib_adapter.c roce_adapter.c
  roce_settings.c)
target_sources(ibat_core PRIVATE capture_requests.c)
target_sources(ibat_core PRIVATE acm_message.c acm_place.c acm_server.c answer_writer.c publisher.c)
target_sources(ibat_core PRIVATE
  adapter.c adapter_set.c choose.c connection.c dispatch.c operations.c reports.c server.c
  own_link.c passive_adapter.c tap_adapter.c)

set(map ${CMAKE_CURRENT_SOURCE_DIR}/libibat-provider.map)
add_library(ibat-provider SHARED provider.c)
target_link_libraries(ibat-provider PRIVATE ibat_core)
target_link_options(ibat-provider PRIVATE LINKER:--version-script=${map})
set_target_properties(ibat-provider PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${map})
ibat_pkg_config(ibat-provider "The IBAT provider, for embedding" "" "-libat-provider")

add_executable(ibatd ibatd.c)
target_link_libraries(ibatd PRIVATE ibat-provider)
install(TARGETS ibat-provider ibatd)
