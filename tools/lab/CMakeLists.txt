# The scripts find their files relative to themselves, in the build tree as under any prefix.
set(lab_dir ${CMAKE_INSTALL_DATADIR}/ibat/lab)
file(RELATIVE_PATH ibat_bin_to_lab ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/ibat/lab)

foreach(program ibat-lab ibat-demo)
  configure_file(${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} @ONLY)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} TYPE BIN)
endforeach()

foreach(file cache.sh host.sh namespace.sh process.sh subnet.sh
    mixed6.topo partitions.conf qos-policy.conf asan.supp tsan.supp)
  configure_file(${file} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${ibat_bin_to_lab}/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${lab_dir})
endforeach()
