# All that libmpi may use of the runtime. It needs nothing but the C++ library and header-only fmt.
find_package(fmt REQUIRED)
configure_file(build_info.hpp.in build_info.hpp)
mpid_sources(sources .)
add_library(mpid_base STATIC ${sources})
# format.cpp holds the one copy of fmt's functions, so other files compile against its light header alone.
get_target_property(fmt_include fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(mpid_base SYSTEM PUBLIC ${fmt_include})
