add_executable(ibat-inspect inspect.c)
target_link_libraries(ibat-inspect PRIVATE ibat_core)
install(TARGETS ibat-inspect)

# The script finds its parts relative to itself, in the build tree as under any prefix.
file(RELATIVE_PATH ibat_bin_to_check ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/ibat/check)
configure_file(ibat-check ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check @ONLY)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ibat-check TYPE BIN)

foreach(file answers.sh describe.sh fabric.sh report.sh traffic.sh)
  configure_file(${file} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${ibat_bin_to_check}/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/ibat/check)
endforeach()
