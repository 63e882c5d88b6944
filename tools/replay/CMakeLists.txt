add_executable(ibat-replay idle_link.c main.c replay.c)
target_link_libraries(ibat-replay PRIVATE ibat_format ibat_core)
install(TARGETS ibat-replay)
