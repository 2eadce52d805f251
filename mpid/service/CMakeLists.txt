find_package(PkgConfig REQUIRED)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)
find_package(spdlog REQUIRED)

mpid_sources(sources .)
add_library(mpid_service STATIC ${sources})
target_link_libraries(mpid_service PUBLIC mpid_base mpid_event PRIVATE PkgConfig::libsystemd spdlog::spdlog)
