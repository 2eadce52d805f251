find_package(PkgConfig REQUIRED)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)

mpid_sources(sources .)
add_library(mpid_containment STATIC ${sources})
# Only a program that calls Containment::strongest() ends up needing libsystemd.
target_link_libraries(mpid_containment PUBLIC mpid_base mpid_event PRIVATE PkgConfig::libsystemd)
