# The user's process that serves one job on one node. All but main is a library, for the unit tests.
mpid_sources(sources .)
list(FILTER sources EXCLUDE REGEX /main\\.cpp$)
add_library(mpid_supervisor STATIC ${sources})
target_link_libraries(mpid_supervisor PUBLIC mpid_protocol mpid_config mpid_containment mpid_event)

add_executable(mpid-supervisor main.cpp)
target_link_libraries(mpid-supervisor PRIVATE mpid_supervisor)
target_link_options(mpid-supervisor PRIVATE LINKER:-z,now)  # or each new rank would look up the same symbols again
mpid_start_fast(mpid-supervisor)
mpid_ship(mpid-supervisor ${MPID_LIBEXEC_DIR})
