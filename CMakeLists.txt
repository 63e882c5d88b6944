cmake_minimum_required(VERSION 3.18)
project(ibat VERSION 1.0.0 DESCRIPTION "InfiniBand address translation and IPoIB" LANGUAGES C)

include(GNUInstallDirs)
include(cmake/Conventions.cmake)
include(cmake/Clients.cmake)

if(WIN32)
  include(cmake/Windows.cmake)
  return()
endif()

add_subdirectory(common)
add_subdirectory(ibat)
add_subdirectory(ioctl-shim)
include(cmake/Package.cmake)
if(NOT IBAT_PROVIDER)
  return()
endif()

add_subdirectory(provider)
add_subdirectory(samples)
add_subdirectory(system)
add_subdirectory(man)

if(IBAT_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
