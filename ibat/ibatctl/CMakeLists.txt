find_package(PkgConfig REQUIRED)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

add_executable(ibatctl
  audit.c
  bulk.c
  capture.c
  command.c
  comparison.c
  doctor.c
  doctor_checks.c
  explain.c
  host_file.c
  main.c
  passive_daemon.c
  query.c
  reg.c
  report.c
  resolve.c
  stats.c
)
target_link_libraries(ibatctl PRIVATE ibat_format ibat_client PkgConfig::PCAP)
install(TARGETS ibatctl)
