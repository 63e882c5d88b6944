# Helpers for the libraries that programs link.

# ibat_static_twin(TARGET MAP PART...) adds TARGET_static. Its one object holds all the parts, and
# only the map's symbols stay global, so that internal names cannot clash with a program's.
function(ibat_static_twin target map)
  set(inputs $<TARGET_OBJECTS:${target}>)
  foreach(part ${ARGN})
    get_target_property(type ${part} TYPE)
    if(type STREQUAL OBJECT_LIBRARY)
      list(APPEND inputs $<TARGET_OBJECTS:${part}>)
    else()
      list(APPEND inputs $<TARGET_FILE:${part}>)
    endif()
  endforeach()

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${map})
  file(READ ${map} text)
  string(REGEX MATCHALL "\t[A-Za-z0-9_]+;" exported "${text}")
  string(REPLACE "\t" --keep-global-symbol= exported "${exported}")

  set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
  list(FILTER flags INCLUDE REGEX "^-m")
  add_custom_command(OUTPUT ${object} DEPENDS ${target} VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_C_COMPILER} ${flags} -r -nostdlib -Wl,--force-group-allocation -o ${object}
      ${inputs}
    COMMAND ${CMAKE_OBJCOPY} ${exported} ${object})
  add_library(${target}_static STATIC ${object})
  set_target_properties(${target}_static PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${target}_static INTERFACE -pthread)
endfunction()

# ibat_library(TARGET MAP FILE SOURCES FILE... PARTS TARGET...) builds and installs a library, shared
# and static. For the target ibat_win32 they are libibat-win32, ibat::win32 and ibat::win32_static.
function(ibat_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" MAP "SOURCES;PARTS")
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/${arg_MAP})
  string(REPLACE _ - file_name ${target})
  string(REGEX REPLACE "^ibat[-_]" "" export_name ${target})

  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_PARTS})
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
    LINK_DEPENDS ${map})
  # Calls within the library need not go through the procedure linkage table.
  target_link_options(${target} PRIVATE LINKER:--version-script=${map},-Bsymbolic-functions)
  ibat_static_twin(${target} ${map} ${arg_PARTS})

  foreach(kind "" _static)
    add_library(ibat::${export_name}${kind} ALIAS ${target}${kind})
    set_target_properties(${target}${kind} PROPERTIES OUTPUT_NAME ${file_name}
      EXPORT_NAME ${export_name}${kind})
    target_include_directories(${target}${kind} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    install(TARGETS ${target}${kind} EXPORT ibat)
  endforeach()
endfunction()

# ibat_forwarding_headers([stand-ins]) writes them to include/win32 in the build directory, and on
# installation. CMake's own file commands would turn their backslashes into slashes.
function(ibat_forwarding_headers)
  set(script ${PROJECT_SOURCE_DIR}/ioctl-shim/forwarding-headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script}
    ${PROJECT_SOURCE_DIR}/ioctl-shim/annotations)
  execute_process(COMMAND sh ${script} ${PROJECT_BINARY_DIR}/include/win32 ${ARGN} OUTPUT_QUIET)
  set(directory ${CMAKE_INSTALL_INCLUDEDIR}/ibat/win32)
  if(NOT IS_ABSOLUTE ${directory})
    set(directory "\${CMAKE_INSTALL_PREFIX}/${directory}")
  endif()
  install(CODE "
    get_filename_component(directory \"${directory}\" ABSOLUTE)
    execute_process(COMMAND sh \"${script}\" \"\$ENV{DESTDIR}\${directory}\" ${ARGN}
      OUTPUT_VARIABLE names RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR \"cannot write headers in \$ENV{DESTDIR}\${directory}\")
    endif()
    string(REGEX MATCHALL \"[^\\n]+\" names \"\${names}\")
    list(TRANSFORM names PREPEND \"\${directory}/\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \${names})")
endfunction()
