// The operations that we give to the provider. Each has a buffer of ours, and all peers share them.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <vector>

#include "libmpi/support/mapping.hpp"
#include "libmpi/transport/frame.hpp"
#include "libmpi/transport/ofi/endpoint.hpp"

namespace mpid::transport::ofi {

// The most that ofi_rxm sends without a protocol of its own.
inline constexpr std::uint32_t buffer_bytes = 16 << 10;

class Connection;

// The provider owns it, and its buffer, from the call that starts an operation until the completion.
struct Work {
  enum class Kind : std::uint8_t { receive, send, copy };

  fi_context2 scratch{};  // the provider's. It comes first, since a completion names its address
  std::byte* buffer = nullptr;
  void* descriptor = nullptr;  // of the buffer's registration
  Connection* connection = nullptr;
  Kind kind{};
  bool has_ended = false;

  void assign(Kind use, Connection& owner) {
    connection = &owner;
    kind = use;
    has_ended = false;
  }
};

// It grows only while much is under way at once, and never shrinks.
class WorkPool {
 public:
  static constexpr std::size_t block_works = 64;

  explicit WorkPool(const Endpoint& endpoint) : endpoint_(endpoint) {}

  Result<void> grow();

  // Null if the taker, which has `held` already, must wait. Peers that take nothing in must not starve all others.
  Work* take(std::size_t held) {
    const bool is_scarce = 2 * (blocks_.size() * block_works - free_.size()) > max_blocks_ * block_works;
    if (held >= (is_scarce ? held_if_scarce : held_at_most) || (free_.empty() && !try_to_grow())) return nullptr;
    Work* work = free_.back();
    free_.pop_back();
    return work;
  }
  void give_back(Work& work) { free_.push_back(&work); }

 private:
  static constexpr std::size_t held_at_most = 128;
  static constexpr std::size_t held_if_scarce = 2;

  struct Block {
    Mapping memory;
    Registration registration;
    std::array<Work, block_works> works;
  };

  bool try_to_grow();

  const Endpoint& endpoint_;
  std::list<Block> blocks_;
  std::vector<Work*> free_;
  std::size_t max_blocks_ = Endpoint::max_operations / block_works;
};

}  // namespace mpid::transport::ofi
