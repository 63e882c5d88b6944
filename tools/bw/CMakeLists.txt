add_executable(ibat-bw bare_ring.c endpoint.c main.c options.c report.c traffic.c)
target_link_libraries(ibat-bw PRIVATE ibat-provider PkgConfig::JANSSON Threads::Threads)
install(TARGETS ibat-bw)
