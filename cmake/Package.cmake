# The headers, and the files that find_package(ibat) reads.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/ibat include/iba TYPE INCLUDE)

set(ibat_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ibat)
install(EXPORT ibat NAMESPACE ibat:: FILE ibatConfig.cmake DESTINATION ${ibat_package_dir})
write_basic_package_version_file(ibatConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ibatConfigVersion.cmake DESTINATION ${ibat_package_dir})
