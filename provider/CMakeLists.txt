find_package(PkgConfig REQUIRED)
pkg_check_modules(IBAT_DEPS REQUIRED IMPORTED_TARGET GLOBAL
  libibverbs libibumad libevent_core libnl-route-3.0 jansson libpcap)

# Every layer adds its sources to this archive, which the tests link too.
add_library(ibat_core STATIC $<TARGET_OBJECTS:ibat_common>)
target_link_libraries(ibat_core PUBLIC PkgConfig::IBAT_DEPS Threads::Threads)

foreach(layer base wire registry sa link host port resolve ipoib service)
  add_subdirectory(${layer})
endforeach()
