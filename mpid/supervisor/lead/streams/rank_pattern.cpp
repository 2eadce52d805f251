#include "mpid/supervisor/lead/streams/rank_pattern.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

namespace mpid {
namespace {

std::string time_of_day() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", ::localtime_r(&now, &parts))};
}

std::string expand(char code, const protocol::Assignment& assignment, std::uint32_t world, std::uint32_t rank) {
  if (code == '%') return "%";
  if (code == 't') return time_of_day();
  if (code == 'r' || code == 'R') {
    if (world != 0) return fmt::format("{}.{}", world, rank);
    return fmt::format("{:0{}}", rank, code == 'R' ? std::to_string(assignment.node_of_rank_size()).size() : 1);
  }
  if (world != 0 || rank >= static_cast<std::uint32_t>(assignment.node_of_rank_size())) return "?";
  const std::uint32_t node = assignment.node_of_rank(static_cast<int>(rank));
  return code == 'h' ? assignment.nodes(static_cast<int>(node)) : std::to_string(node);
}

}  // namespace

std::string expand_rank_pattern(std::string_view pattern, const protocol::Assignment& assignment, std::uint32_t world,
                                std::uint32_t rank) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_code = pattern[at] == '%' && at + 1 < pattern.size();
    is_code ? text += expand(pattern[++at], assignment, world, rank) : text += pattern[at];
  }
  return text;
}

}  // namespace mpid
