# hwloc is loaded when a placement needs it, so only its header is used here.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
mpid_sources(sources .)
add_library(mpid_placement STATIC ${sources})
target_include_directories(mpid_placement SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(mpid_placement PUBLIC mpid_config mpid_protocol ${CMAKE_DL_LIBS})
