ibat_forwarding_headers(stand-ins)
install(DIRECTORY ../include/win32 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ibat)

add_library(ibat_ioctl OBJECT errors.c ioctl.c ioctl_lists.c)
target_include_directories(ibat_ioctl PUBLIC
  ${PROJECT_SOURCE_DIR}/include/win32 ${PROJECT_BINARY_DIR}/include/win32)
# This version of the header has the structures of both.
target_compile_definitions(ibat_ioctl PUBLIC IBAT_IOCTL_VERSION=6 IBAT_WIN32_NO_PRINTF)

add_library(ibat_shim OBJECT
  device.c
  handles.c
  neighbours.c
  overlapped.c
  printf.c
  registry.c
  registry_key.c
  system.c
  wait.c
  winsock.c
)
target_link_libraries(ibat_shim PRIVATE ibat_ioctl)

if(IBAT_PROVIDER)
  add_executable(ibat-wine-relay wine/relay.c wine/relay_registry.c wine/tcp_owner.c)
  target_link_libraries(ibat-wine-relay PRIVATE ibat_ioctl ibat_client)
  install(TARGETS ibat-wine-relay)
endif()
