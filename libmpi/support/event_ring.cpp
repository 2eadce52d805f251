#include "libmpi/support/event_ring.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mpid::inline support {

std::vector<std::string> EventRing::lines() const {
  std::vector<std::string> lines;
  for (std::uint64_t number = count_ - std::min(count_, capacity); number < count_; ++number) {
    const auto& [heading, subject, details, values] = events_[number % capacity];
    std::string line = fmt::format("{} {}", number + 1, fmt::format(fmt::runtime(heading), subject));
    if (details != nullptr) {
      line += ": " + fmt::format(fmt::runtime(details), values[0], values[1], values[2], values[3], values[4]);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace mpid::inline support
