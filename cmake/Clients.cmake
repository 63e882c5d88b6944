# Helpers for the libraries that programs link.

# ibat_shared_library(TARGET NAME MAP SOURCE...) builds and installs libNAME.so.
function(ibat_shared_library target name map)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION}
    SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  # Calls within the library need not go through the procedure linkage table.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map},-Bsymbolic-functions)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  install(TARGETS ${target})
endfunction()

# ibat_forwarding_headers([stand-ins]) writes them to include/win32 in the build directory, and on
# installation. CMake's own file commands would turn their backslashes into slashes.
function(ibat_forwarding_headers)
  set(script ${PROJECT_SOURCE_DIR}/ioctl-shim/forwarding-headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  execute_process(COMMAND sh ${script} ${PROJECT_BINARY_DIR}/include/win32 ${ARGN})
  install(CODE "execute_process(COMMAND sh \"${script}\"
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_INCLUDEDIR}/ibat/win32\" ${ARGN})")
endfunction()
