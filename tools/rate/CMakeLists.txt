add_executable(ibat-rate calls.c main.c)
target_link_libraries(ibat-rate PRIVATE ibat ibat_win32 Threads::Threads)
install(TARGETS ibat-rate)
