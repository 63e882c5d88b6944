# Each C file here is a target. With IBAT_LIBFUZZER it gets libFuzzer; without, a driver that
# damages its seeds at random, which makes it an ordinary test for any compiler.
if(IBAT_LIBFUZZER)
  set(driver support/libfuzzer.c)
else()
  set(driver support/standalone.c)
endif()
add_library(fuzz_support STATIC support/card.c support/live.c support/steps.c
  ${PROJECT_SOURCE_DIR}/tools/replay/idle_link.c
  ${PROJECT_SOURCE_DIR}/provider/daemon/control_loop.c
  ${PROJECT_SOURCE_DIR}/provider/daemon/provider.c
  ${PROJECT_SOURCE_DIR}/provider/daemon/restart.c
  ${PROJECT_SOURCE_DIR}/provider/daemon/successor.c)
target_link_libraries(fuzz_support PUBLIC test_support)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source} ${driver})
  add_dependencies(fuzzers fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(IBAT_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test)
    set_tests_properties(fuzz/${name} PROPERTIES LABELS fuzz SKIP_RETURN_CODE 77 TIMEOUT 300)
  endif()
endforeach()

target_sources(fuzz_capture PRIVATE ${PROJECT_SOURCE_DIR}/tools/replay/replay.c)
foreach(name capture mad packets)
  target_sources(fuzz_${name} PRIVATE support/no_threads.c)
endforeach()
foreach(name ibacm ioctl socket)
  target_link_libraries(fuzz_${name} PRIVATE ibat_client)
  target_link_options(fuzz_${name} PRIVATE
    LINKER:--wrap=config_settings,--wrap=datapath_open,--wrap=event_clock_init)
endforeach()
target_link_options(fuzz_ibacm PRIVATE LINKER:--wrap=getaddrinfo)
target_link_libraries(fuzz_ioctl PRIVATE ibat_ioctl)
target_link_libraries(fuzz_hosts PRIVATE ibatctl_input)
