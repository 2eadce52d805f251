#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

// The lead's reader of the submitter's standard input, for ranks that cannot be handed the descriptor itself. It stays
// a bounded amount ahead of the slowest node.
class JobInput {
 public:
  struct Handlers {
    std::function<void(std::uint32_t node, const std::string& bytes)> send;  // empty at the end of the file
    std::function<void(const Error&)> on_failed;
  };

  JobInput(Loop& loop, Fd source, std::span<const std::uint32_t> nodes, Handlers handlers);

  void taken(std::uint32_t node, std::size_t bytes);
  void closed(std::uint32_t node);

 private:
  void read_more();
  void hand_out(const Result<std::string>& bytes);

  Loop& loop_;
  std::shared_ptr<Fd> source_;  // shared with a read that may never return
  Handlers handlers_;
  std::map<std::uint32_t, std::size_t> untaken_bytes_;  // by node
  std::size_t window_bytes_ = 0;
  std::size_t full_nodes_ = 0;
  bool reading_ = false;
  Lifetime lifetime_;
};

}  // namespace mpid
