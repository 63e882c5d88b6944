foreach(tool bench bw check lab rate replay)
  add_subdirectory(${tool})
endforeach()
