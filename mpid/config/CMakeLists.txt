# toml++ is compiled in, so that mpictl starts without loading it.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

mpid_sources(sources .)
add_library(mpid_config STATIC ${sources})
target_include_directories(mpid_config SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(mpid_config PUBLIC mpid_base)
