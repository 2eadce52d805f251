# The daemon. All but main() is a library, for the unit tests.
mpid_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(mpid_daemon STATIC ${sources})
target_link_libraries(mpid_daemon PUBLIC mpid_config mpid_launch mpid_placement mpid_protocol mpid_service)

add_executable(mpid main.cpp)
target_link_libraries(mpid PRIVATE mpid_daemon)
mpid_ship(mpid ${MPID_BIN_DIR})
