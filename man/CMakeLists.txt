install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# A page of the API is installed under every name in its NAME section.
file(GLOB api_pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.3)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api_pages})
foreach(page ${api_pages})
  file(STRINGS ${page} line REGEX "^ibat_[a-z_, ]* \\\\- " LIMIT_COUNT 1)
  string(REGEX MATCHALL "ibat_[a-z_]+" names "${line}")
  foreach(name ${names})
    set(file ${page})
    if(NOT page STREQUAL ${name}.3)
      set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.3)
      file(GENERATE OUTPUT ${file} CONTENT ".so man3/${page}\n")
    endif()
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
  endforeach()
endforeach()

# The other pages are made by running the programs.
if(CMAKE_CROSSCOMPILING OR IBAT_SANITIZE)
  return()
endif()

# ibat_page(NAME SECTION SOURCE): SOURCE fills in the template NAME.SECTION.in. See ./compose.
function(ibat_page name section source)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section})
  set(template ${CMAKE_CURRENT_SOURCE_DIR}/${name}.${section}.in)
  add_custom_command(OUTPUT ${page} DEPENDS compose ${template} ${source} VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compose ${template} ${source} ${PROJECT_VERSION} ${page})
  target_sources(ibat_pages PRIVATE ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

add_custom_target(ibat_pages ALL)
ibat_page(ibat.reg 5 ${PROJECT_SOURCE_DIR}/docs/settings.md)
ibat_page(ibatd 8 $<TARGET_FILE:ibatd>)
foreach(program ibatctl ibat-bw ibat-connect ibat-inspect ibat-legacy-resolve ibat-message
    ibat-pingd ibat-rate ibat-replay ibat-resolve ibat-wine-relay)
  ibat_page(${program} 1 $<TARGET_FILE:${program}>)
endforeach()
foreach(script ibat-check ibat-demo ibat-lab)
  ibat_page(${script} 1 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${script})
endforeach()
