# The user's process that turns addresses into lines, and takes the stacks of ranks.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
mpid_sources(sources .)
add_executable(mpid-stacks ${sources})
target_link_libraries(mpid-stacks PRIVATE mpid_protocol mpid_event PkgConfig::libdw)
mpid_ship(mpid-stacks ${MPID_LIBEXEC_DIR})
