find_package(PkgConfig REQUIRED)
pkg_check_modules(IBAT_DEPS REQUIRED IMPORTED_TARGET GLOBAL
  libibverbs libibumad libevent_core libnl-route-3.0 jansson libpcap)

# All the layers in one archive, which the tools and the tests link too.
add_library(ibat_core STATIC $<TARGET_OBJECTS:ibat_common>)
target_link_libraries(ibat_core PUBLIC PkgConfig::IBAT_DEPS Threads::Threads)

function(ibat_layer name)
  add_library(provider_${name} OBJECT ${ARGN})
  target_link_libraries(provider_${name} PRIVATE PkgConfig::IBAT_DEPS Threads::Threads)
  target_sources(ibat_core PRIVATE $<TARGET_OBJECTS:provider_${name}>)
endfunction()

foreach(layer base wire registry capture answers sa host rdma link port resolve
    kernel datapath ipoib adapter query events acm server daemon)
  add_subdirectory(${layer})
endforeach()
