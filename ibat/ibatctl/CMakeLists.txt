find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

add_executable(ibatctl
  audit.c
  bulk.c
  capture.c
  command.c
  comparison.c
  doctor.c
  examination.c
  explain.c
  host_file.c
  main.c
  path.c
  query.c
  reg.c
  report.c
  resolve.c
  stand_in.c
  stats.c
  table.c
)
target_link_libraries(ibatctl PRIVATE ibat_client PkgConfig::JANSSON PkgConfig::PCAP)
install(TARGETS ibatctl)
