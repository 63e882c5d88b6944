ibat_forwarding_headers(stand-ins)
set(stand_ins ${PROJECT_SOURCE_DIR}/include/win32 ${PROJECT_BINARY_DIR}/include/win32)
include_directories(${stand_ins})
# This version of the header has the structures of both.
add_compile_definitions(IBAT_IOCTL_VERSION=6 IBAT_WIN32_NO_PRINTF)

add_library(ibat_ioctl OBJECT errors.c ioctl.c ioctl_lists.c)

ibat_shared_library(ibat_win32 ibat-win32 libibat-win32.map
  ../ibat/legacy/ibat.c
  ../ibat/legacy/ibat_ex.c
  arp.c
  device.c
  handles.c
  printf.c
  registry.c
  registry_key.c
  system.c
  winsock.c
)
target_link_libraries(ibat_win32 PRIVATE ibat_ioctl ibat_client)
target_include_directories(ibat_win32 INTERFACE "$<BUILD_INTERFACE:${stand_ins}>")

install(DIRECTORY ../include/win32 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ibat)
ibat_pkg_config(ibat-win32 "WinOF's IBAT API, with stand-ins for the Windows calls around it"
  "-I\${includedir}/ibat/win32" -libat-win32)

add_executable(ibat-wine-relay wine/relay.c)
target_link_libraries(ibat-wine-relay PRIVATE ibat_ioctl ibat_client)
install(TARGETS ibat-wine-relay)
