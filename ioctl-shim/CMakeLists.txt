ibat_forwarding_headers(stand-ins)
set(stand_ins ${PROJECT_SOURCE_DIR}/include/win32 ${PROJECT_BINARY_DIR}/include/win32)
include_directories(${stand_ins})
# This version of the header has the structures of both.
add_compile_definitions(IBAT_IOCTL_VERSION=6 IBAT_WIN32_NO_PRINTF)

add_library(ibat_ioctl OBJECT errors.c ioctl.c ioctl_lists.c)

ibat_library(ibat_win32 MAP libibat-win32.map PARTS ibat_ioctl ibat_client SOURCES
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
foreach(target ibat_win32 ibat_win32_static)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${stand_ins}>"
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/ibat/win32>)
endforeach()

install(DIRECTORY ../include/win32 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ibat)
ibat_pkg_config(ibat-win32 "WinOF's IBAT API, with stand-ins for the Windows calls around it"
  "-I\${includedir}/ibat/win32" -libat-win32)

if(IBAT_PROVIDER)
  add_executable(ibat-wine-relay wine/relay.c)
  target_link_libraries(ibat-wine-relay PRIVATE ibat_ioctl ibat_client)
  install(TARGETS ibat-wine-relay)
endif()
