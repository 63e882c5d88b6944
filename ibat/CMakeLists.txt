# Each library that resolves carries its own hidden copy of the client, and so needs only libc.
add_library(ibat_client STATIC $<TARGET_OBJECTS:ibat_common>
  client/answer_reader.c
  client/channel.c
  client/failure.c
  client/lookup.c
  client/monitor.c
  client/prefetch.c
  client/queue.c
  client/registry.c
  client/stream.c
)
target_link_libraries(ibat_client PUBLIC Threads::Threads)

ibat_library(ibat MAP native/libibat.map PARTS ibat_client SOURCES
  native/convert.c
  native/ibat.c
  native/record.c
)
ibat_pkg_config(ibat "From an IP address to an InfiniBand or RoCE path" "" -libat)

if(IBAT_PROVIDER)
  add_subdirectory(format)
  add_subdirectory(ibatctl)
endif()
