#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace mpid {

inline constexpr const char* loader_cache_path = "/etc/ld.so.cache";
inline constexpr std::size_t max_loader_cache_bytes = 16 << 20;
inline constexpr std::size_t max_cached_paths = 16;

// The first paths that glibc's cache has for `soname`, of whatever architecture. It takes any bytes as `cache`.
std::vector<std::string> look_up_in_loader_cache(std::string_view cache, std::string_view soname);

}  // namespace mpid
