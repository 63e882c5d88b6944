find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(ibatctl
  command.c
  main.c
  path.c
  query.c
  reg.c report.c
  resolve.c
  table.c
)
target_link_libraries(ibatctl PRIVATE ibat_client PkgConfig::JANSSON)
install(TARGETS ibatctl)
