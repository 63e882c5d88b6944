# What MinGW builds, against the real Windows headers: the legacy API and the driver for Wine.

if(CMAKE_HOST_UNIX)
  ibat_forwarding_headers()
endif()

add_library(ibat SHARED
  ibat/legacy/backend_windows.c
  ibat/legacy/ibat.c
  ibat/legacy/ibat.def
  ibat/legacy/ibat_ex.c
)
target_compile_definitions(ibat PRIVATE IBAT_IOCTL_VERSION=6 WIN32_LEAN_AND_MEAN)
ibat_pkg_config(ibat-win32 "WinOF's IBAT API" "-I\${includedir}/ibat/win32"
  "-libat -lws2_32 -liphlpapi")

add_library(ibatlink SHARED ioctl-shim/wine/link.c ioctl-shim/wine/link.def
  ioctl-shim/wine/mirror.c)
target_compile_definitions(ibatlink PRIVATE WIN32_LEAN_AND_MEAN)
target_link_libraries(ibatlink PRIVATE ws2_32)

find_path(IBAT_DDK_DIR ntddk.h PATH_SUFFIXES ddk REQUIRED)
add_library(ibat_driver MODULE ioctl-shim/wine/driver.c)
target_include_directories(ibat_driver SYSTEM PRIVATE ${IBAT_DDK_DIR})
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(driver_entry _DriverEntry@8)
else()
  set(driver_entry DriverEntry)
endif()
target_link_options(ibat_driver PRIVATE -nostdlib
  LINKER:--subsystem,native,--entry,${driver_entry},--exclude-all-symbols)
target_link_libraries(ibat_driver PRIVATE ibatlink ntoskrnl)
set_target_properties(ibat_driver PROPERTIES OUTPUT_NAME ibat SUFFIX .sys)

set_target_properties(ibat ibatlink ibat_driver PROPERTIES PREFIX "")
install(TARGETS ibat)
install(TARGETS ibatlink ibat_driver RUNTIME DESTINATION drivers LIBRARY DESTINATION drivers
  ARCHIVE EXCLUDE_FROM_ALL COMPONENT unused)
install(DIRECTORY include/iba TYPE INCLUDE)
install(FILES include/win32/ndstatus.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ibat/win32)

include(cmake/WineIphlpapi.cmake)
