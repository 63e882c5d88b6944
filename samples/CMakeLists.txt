add_subdirectory(lab)

configure_file(ibat-check ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check @ONLY)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check TYPE BIN)

add_executable(ibat-resolve resolve.c)
target_link_libraries(ibat-resolve PRIVATE ibat)
add_executable(ibat-legacy-resolve legacy_resolve.c)
target_link_libraries(ibat-legacy-resolve PRIVATE ibat_win32)
install(TARGETS ibat-resolve ibat-legacy-resolve)

find_package(PkgConfig REQUIRED)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)
add_executable(ibat-message message.c)
target_link_libraries(ibat-message PRIVATE ibat PkgConfig::VERBS)
install(TARGETS ibat-message)

add_subdirectory(bw)
add_executable(ibat-capture-cost bench/capture_cost.c)
target_link_libraries(ibat-capture-cost PRIVATE ibat_core)
add_executable(ibat-tap-relay bench/tap_relay.c)

add_subdirectory(replay)
add_subdirectory(rate)
add_executable(ibat-arp-crowd bench/arp_crowd.c)
target_link_libraries(ibat-arp-crowd PRIVATE ibat ibat_core)
add_executable(ibat-sa-serial bench/sa_serial.c)
target_link_libraries(ibat-sa-serial PRIVATE ibat_core)
