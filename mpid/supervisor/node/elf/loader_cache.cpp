// The cache is a header, entries and texts. An entry has the offsets of two texts, counted from the header.
// Before glibc 2.32 a cache in an older format comes first.
#include "mpid/supervisor/node/elf/loader_cache.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>

namespace mpid {
namespace {

constexpr std::string_view magic = "glibc-ld.so.cache1.1";
constexpr std::size_t header_bytes = 48;

struct Entry {
  std::int32_t flags;
  std::uint32_t soname;
  std::uint32_t path;
  std::uint32_t unused;
  std::uint64_t capabilities;
};

std::string_view text_at(std::string_view cache, std::size_t offset) {
  const std::string_view rest = cache.substr(std::min(offset, cache.size()), PATH_MAX);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

std::vector<std::string> look_up_in_loader_cache(std::string_view cache, std::string_view soname) {
  cache.remove_prefix(std::min(cache.find(magic), cache.size()));
  if (cache.size() < header_bytes) return {};
  std::uint32_t stated = 0;
  std::memcpy(&stated, &cache[magic.size()], sizeof stated);
  const std::size_t entries = std::min<std::size_t>(stated, (cache.size() - header_bytes) / sizeof(Entry));
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < entries && paths.size() < max_cached_paths; ++index) {
    Entry entry{};
    std::memcpy(&entry, &cache[header_bytes + (index * sizeof entry)], sizeof entry);
    if (text_at(cache, entry.soname) == soname) paths.emplace_back(text_at(cache, entry.path));
  }
  return paths;
}

}  // namespace mpid
