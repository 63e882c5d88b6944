find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# Paths and tables as ibatctl and ibat-replay print them.
add_library(ibat_format STATIC path.c table.c)
target_link_libraries(ibat_format PUBLIC PkgConfig::JANSSON)
