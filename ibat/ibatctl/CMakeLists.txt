find_package(PkgConfig REQUIRED)
pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

# From a command line to hosts and queries. The tests link it too.
add_library(ibatctl_input STATIC
  command.c
  host_file.c
  host_names.c
  host_set.c
  hostlist.c
  query.c
)
target_link_libraries(ibatctl_input PUBLIC ibat_client PkgConfig::JANSSON)

add_executable(ibatctl
  address_census.c
  audit.c
  bulk.c
  capture.c
  comparison.c
  doctor.c
  doctor_checks.c
  doctor_duplicates.c
  doctor_hosts.c
  explain.c
  host_lookup.c
  main.c
  monitor.c
  output_file.c
  passive_daemon.c
  prefetch.c
  progress.c
  reg.c
  report.c
  resolve.c
  restart.c
  stats.c
  stats_prometheus.c
  trace.c
)
target_link_libraries(ibatctl PRIVATE ibatctl_input ibat_format ibat_client PkgConfig::PCAP)
install(TARGETS ibatctl)
