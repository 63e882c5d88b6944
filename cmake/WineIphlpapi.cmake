# An iphlpapi.dll for Wine. It exports three functions of ours, and forwards every other one that
# MinGW knows to the system's library, by its full path.

set(own_functions GetIpNetEntry2 ResolveIpNetEntry2 SendARP)

execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libiphlpapi.a
  OUTPUT_VARIABLE import_library OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_NM} ${import_library} OUTPUT_VARIABLE symbols)
string(REGEX MATCHALL " T _?[A-Za-z0-9_]+" functions "${symbols}")
list(TRANSFORM functions REPLACE " T _?" "")
list(REMOVE_DUPLICATES functions)
list(REMOVE_ITEM functions ${own_functions})
list(TRANSFORM functions REPLACE ".+" "\\0 = \"C:/windows/system32/iphlpapi.\\0\"")
string(JOIN "\n" exports EXPORTS ${own_functions} ${functions})
file(GENERATE OUTPUT iphlpapi.def CONTENT "${exports}\n")

add_library(ibat_iphlpapi MODULE
  ${PROJECT_BINARY_DIR}/iphlpapi.def
  ibat/legacy/backend_windows.c
  ibat/legacy/wine_iphlpapi.c
)
target_compile_definitions(ibat_iphlpapi PRIVATE IBAT_IOCTL_VERSION=6 WIN32_LEAN_AND_MEAN)
target_link_options(ibat_iphlpapi PRIVATE LINKER:--enable-stdcall-fixup)
set_target_properties(ibat_iphlpapi PROPERTIES PREFIX "" OUTPUT_NAME iphlpapi)
install(TARGETS ibat_iphlpapi DESTINATION wine)
