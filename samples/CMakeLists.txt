add_subdirectory(lab)

add_executable(ibat-resolve resolve.c)
target_link_libraries(ibat-resolve PRIVATE ibat)
add_executable(ibat-legacy-resolve legacy_resolve.c)
target_link_libraries(ibat-legacy-resolve PRIVATE ibat_win32)
install(TARGETS ibat-resolve ibat-legacy-resolve)
