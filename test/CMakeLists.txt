find_package(PkgConfig REQUIRED)
pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC ibat_core PkgConfig::CUNIT)
if(IBAT_SANITIZE)
  set_source_files_properties(support/unit.c PROPERTIES COMPILE_DEFINITIONS IBAT_SANITIZED)
endif()

# Each file in unit/ is a CUnit program, and a test of the same name.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE test_support)
  set_target_properties(unit_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit/${name} COMMAND unit_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # Most take a second, but filling the answer table under TSan takes minutes.
  set_tests_properties(unit/${name} PROPERTIES LABELS unit SKIP_RETURN_CODE 77 TIMEOUT 480)
endforeach()

# These replace libibverbs, or parts of the provider, in any program that links them, so they are
# not in test_support.
add_library(verbs_double OBJECT doubles/verbs.c)
add_library(verbs_rig OBJECT doubles/verbs_rig.c)
add_library(nic_rig OBJECT doubles/nic_rig.c)
foreach(double verbs_double verbs_rig nic_rig)
  target_link_libraries(${double} PRIVATE test_support)
endforeach()
add_library(modify_cq MODULE doubles/modify_cq.c)
target_link_libraries(modify_cq PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(modify_cq PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(unit_verbs_link PRIVATE verbs_double verbs_rig)
target_link_libraries(unit_verbs_ah PRIVATE verbs_double verbs_rig)
target_link_libraries(unit_packet_thread PRIVATE verbs_double verbs_rig)
foreach(call malloc calloc realloc free munmap ibv_create_ah ibv_destroy_ah thread_start)
  target_link_options(unit_packet_thread PRIVATE LINKER:--wrap=${call})
endforeach()
target_link_libraries(unit_verbs_port PRIVATE verbs_double)
foreach(part dhcp guests multicast unicast winofed)
  target_link_libraries(unit_nic_${part} PRIVATE nic_rig)
endforeach()

target_sources(unit_bw_traffic PRIVATE ${PROJECT_SOURCE_DIR}/tools/bw/traffic.c)
target_link_libraries(unit_frames PRIVATE ibat-provider)
target_link_libraries(unit_native_api PRIVATE ibat)
target_link_libraries(unit_call_limit PRIVATE ibat)
target_link_libraries(unit_win32_device PRIVATE ibat_win32)
target_link_libraries(unit_win32_overlapped PRIVATE ibat_win32)
target_link_libraries(unit_queue_wait PRIVATE ibat_client)
target_link_options(unit_queue_wait PRIVATE LINKER:--wrap=poll,--wrap=connect,--wrap=recv,--wrap=send)
target_link_libraries(unit_win32_records PRIVATE ibat_win32)
target_link_libraries(unit_limits PRIVATE ibat_client)
target_link_libraries(unit_hosts PRIVATE ibatctl_input)
target_link_libraries(unit_duplicates PRIVATE ibatctl_input)
target_sources(unit_duplicates PRIVATE ${PROJECT_SOURCE_DIR}/ibat/ibatctl/address_census.c
  ${PROJECT_SOURCE_DIR}/ibat/ibatctl/doctor_duplicates.c)
target_link_options(unit_acm_server PRIVATE LINKER:--wrap=getaddrinfo)
target_link_options(unit_out_of_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc)
target_link_options(unit_hosts PRIVATE LINKER:--wrap=getaddrinfo)

# Each file in programs/ is a helper for the scripts, which have it on their PATH. It may use the
# provider's internals, the client libraries and rdma-core; only what it calls is linked.
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
file(GLOB program_sources CONFIGURE_DEPENDS programs/*.c)
foreach(source ${program_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:ibat_win32>
    $<TARGET_NAME_IF_EXISTS:ibat> test_support PkgConfig::RDMACM)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
endforeach()
target_sources(cm_compare PRIVATE programs/cm_compare/answers.c programs/cm_compare/arrangement.c)
target_link_libraries(monitor_calls PRIVATE ibat_client)
target_link_libraries(ping6d PRIVATE ibat-provider)

# A script that passes may have skipped some of its checks. ctest lists those after its summary.
set(reports ${CMAKE_CURRENT_BINARY_DIR}/reports)
file(MAKE_DIRECTORY ${reports})
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  "set(CTEST_CUSTOM_PRE_TEST [[truncate -s 0 \"${reports}/skipped\"]])\n"
  "set(CTEST_CUSTOM_POST_TEST [[sort -u \"${reports}/skipped\"]])\n")

# Each script in these directories is a test. ctest's timeout would not let it clean up.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lab/*.sh guest/*.sh portable/*.sh
  system/*.sh)
foreach(script ${scripts})
  string(REGEX REPLACE "\\.sh$" "" name ${script})
  get_filename_component(label ${script} DIRECTORY)
  add_test(NAME ${name}
    COMMAND timeout --foreground --verbose 600 bash ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 660
    ENVIRONMENT "IBAT_BUILD_DIR=${PROJECT_BINARY_DIR};IBAT_REPORTS=${reports}")
endforeach()

get_directory_property(tests TESTS)

# Most tests wait more than they compute, so ./run gives ctest four slots to a processor. Those that
# keep one busy take three and start first, and the others run in the slots that are left.
set(busy ${tests})
list(FILTER busy INCLUDE REGEX "^(guest|portable)/|^system/(libraries|packager)$|\
^lab/(arp_flood|big_tcp|bw|demo|guest_crowd|guest_limits|frames|legacy_programs|path_rate|reg_wine|sm_outage|transfer|wine)$")
set_tests_properties(${busy} PROPERTIES PROCESSORS 3 COST 1000)

# An emulated guest keeps its bound of 3 s only with a processor to itself.
set_tests_properties(guest/verbs_recovery PROPERTIES RUN_SERIAL TRUE COST 2000)

# ./run test --quick installs only what a lab needs, so these may use nothing else.
set(quick ${tests})
list(FILTER quick INCLUDE REGEX "^unit/|^system/layers$|\
^lab/(device|errors|ibatctl|macs|path_queries|path_sources|qos|reg_commands|warm_lookups)$")
set_property(TEST ${quick} APPEND PROPERTY LABELS quick)

add_subdirectory(fuzz)
