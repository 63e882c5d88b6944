# The scripts find their files relative to themselves, in the build tree as under any prefix.
set(lab_dir ${CMAKE_INSTALL_DATADIR}/ibat/lab)
file(RELATIVE_PATH ibat_bin_to_lab ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/ibat/lab)

set(preload_dir ${CMAKE_INSTALL_LIBDIR}/ibat)
file(RELATIVE_PATH ibat_bin_to_preload ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ibat)

# It is loaded into OpenSM, which has no sanitizer's runtime.
add_library(ibat-lab-preload MODULE exec.c rmpp.c)
set_target_properties(ibat-lab-preload PROPERTIES C_VISIBILITY_PRESET default INSTALL_RPATH ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${ibat_bin_to_preload})
target_compile_options(ibat-lab-preload PRIVATE -fno-sanitize=all)
target_link_options(ibat-lab-preload PRIVATE -fno-sanitize=all LINKER:--as-needed)
target_link_libraries(ibat-lab-preload PRIVATE PkgConfig::IBAT_DEPS Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS ibat-lab-preload DESTINATION ${preload_dir})

foreach(program ibat-lab ibat-demo)
  configure_file(${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} @ONLY)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} TYPE BIN)
endforeach()

foreach(file cache.sh host.sh namespace.sh process.sh subnet.sh
    topology.sh topology_compare.awk topology_read.awk topology_write.awk
    mixed6.topo partitions.conf qos-policy.conf asan.supp tsan.supp)
  configure_file(${file} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${ibat_bin_to_lab}/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${lab_dir})
endforeach()
