// What a channel offers if its device copies between the memory of two processes by itself.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "libmpi/support/buffer.hpp"

namespace mpid::transport {

// Memory that its owner has opened to the devices of other processes.
struct RemoteAddress {
  std::uint64_t address = 0;  // 0 for none
  std::uint32_t key = 0;
};

class Rdma {
 public:
  using Then = std::function<void()>;

  virtual bool is_ready() const = 0;  // for read() and write(); once true, it stays so

  // Lets the peer read `memory` until take_back(). It may decline. Taking back what was never lent does nothing.
  virtual RemoteAddress lend(std::uint32_t ticket, std::span<const std::byte> memory) = 0;
  virtual void take_back(std::uint32_t ticket) = 0;

  // Both copy the whole of our buffer, which is not empty. Copies end in the order of their starts, and a later poll
  // then calls `then`. What was written is sure to be in the peer's memory only once a later read has ended.
  virtual void read(const Buffer& into, RemoteAddress from, Then then) = 0;
  virtual void write(const Buffer& from, RemoteAddress to, Then then) = 0;

 protected:
  ~Rdma() = default;
};

}  // namespace mpid::transport
