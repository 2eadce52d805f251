# The user's process that makes a profile and a trace of what a job's ranks have recorded.
find_package(nlohmann_json REQUIRED)
mpid_sources(sources .)
add_executable(mpid-report ${sources})
target_link_libraries(mpid-report PRIVATE mpid_protocol mpid_event nlohmann_json::nlohmann_json)
mpid_ship(mpid-report ${MPID_LIBEXEC_DIR})
