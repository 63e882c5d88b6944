# The unit names its program in full, and the prefix may be chosen as late as the installation.
install(CODE "
  get_filename_component(bin_dir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE
    BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
  set(unit_dir \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/ibatd.service.in\"
    \"\$ENV{DESTDIR}\${unit_dir}/ibatd.service\" @ONLY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit_dir}/ibatd.service\")")

# bash-completion loads a file by the name of the command.
foreach(program ibatctl ibatd ibat-lab)
  install(FILES completion.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
