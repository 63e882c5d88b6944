# The unit names its program in full, and the prefix may be chosen as late as the installation.
# There it may be relative, and / arrives as an empty string.
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  get_filename_component(bin_dir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
  get_filename_component(unit_dir lib/systemd/system ABSOLUTE BASE_DIR \"\${prefix}\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/ibatd.service.in\"
    \"\$ENV{DESTDIR}\${unit_dir}/ibatd.service\" @ONLY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit_dir}/ibatd.service\")")

install(FILES 70-ibat.link DESTINATION lib/systemd/network)

# bash-completion loads a file by the name of the command.
foreach(program ibatctl ibatd ibat-lab)
  install(FILES completion.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

install(FILES ibat-alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(PROGRAMS slurm-prolog DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
