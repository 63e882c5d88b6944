foreach(tool bench bw lab rate replay)
  add_subdirectory(${tool})
endforeach()

configure_file(ibat-check ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check @ONLY)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check TYPE BIN)
