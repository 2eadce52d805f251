#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "mpid/event/loop.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

// While one rank has a line open at a destination, the text of the others waits for that line's end. So a prompt can
// appear at once, and a row that is printed in pieces still stays whole.
class LineGuard {
 public:
  using Write = std::function<void(protocol::RankOutput)>;

  LineGuard(Loop& loop, Write write) : write_(std::move(write)), timer_(loop) {}

  void add(protocol::RankOutput output);  // its data must not be empty
  void flush();                           // writes all text that waits

 private:
  static constexpr std::chrono::seconds max_wait{2};
  static constexpr std::size_t max_waiting_bytes = 1 << 20;
  static constexpr std::size_t max_waiting_pieces = 4096;

  using Rank = std::pair<std::uint32_t, std::uint32_t>;  // world and rank

  bool may_write(const protocol::RankOutput& output) const;
  void write(protocol::RankOutput output);
  void write_waiting();

  Write write_;
  std::optional<Rank> owner_;  // of the open line
  std::deque<protocol::RankOutput> waiting_;
  std::size_t waiting_bytes_ = 0;
  Timer timer_;
};

}  // namespace mpid
