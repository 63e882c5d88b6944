find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

add_executable(ibatctl
  bulk.c
  capture.c
  command.c
  host_file.c
  main.c
  path.c
  query.c
  reg.c report.c
  resolve.c
  table.c
)
target_link_libraries(ibatctl PRIVATE ibat_client PkgConfig::JANSSON PkgConfig::PCAP)
install(TARGETS ibatctl)
