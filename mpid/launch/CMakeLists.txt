mpid_sources(sources .)
add_library(mpid_launch STATIC ${sources})
target_link_libraries(mpid_launch PUBLIC mpid_containment mpid_event mpid_protocol)
