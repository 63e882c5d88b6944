ibat_library(ibat_win32 MAP libibat-win32.map PARTS ibat_shim ibat_ioctl ibat_client SOURCES
  ibat.c
  ibat_ex.c
)
# The thread of a cancelled request may outlive a dlclose().
target_link_options(ibat_win32 PRIVATE LINKER:-z,nodelete)
get_target_property(stand_ins ibat_ioctl INTERFACE_INCLUDE_DIRECTORIES)
foreach(target ibat_win32 ibat_win32_static)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${stand_ins}>"
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/ibat/win32>)
endforeach()
ibat_pkg_config(ibat-win32 "WinOF's IBAT API, with stand-ins for the Windows calls around it"
  "-I\${includedir}/ibat/win32" -libat-win32)
