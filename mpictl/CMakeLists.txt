find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
mpid_sources(sources .)
add_executable(mpictl ${sources})
target_link_libraries(mpictl PRIVATE mpid_config mpid_launch mpid_placement mpid_protocol mpid_event CLI11::CLI11
                                     nlohmann_json::nlohmann_json)
mpid_start_fast(mpictl)
mpid_ship(mpictl ${MPID_BIN_DIR})
