#pragma once

#include <cstdint>

#include "libmpi/support/function_ref.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid::transport {

class SocketHandler {
 public:
  // Returns whether anything moved. It may remove sockets from the set, but their handlers must outlive the poll.
  virtual bool on_ready(std::uint32_t events) = 0;

 protected:
  ~SocketHandler() = default;
};

// The descriptors that a rank waits on, level-triggered. A job within one node never opens it.
class SocketSet {
 public:
  bool is_open() const { return static_cast<bool>(epoll_); }
  Result<void> open();

  Result<void> add(int descriptor, std::uint32_t events, SocketHandler& handler);
  void change(int descriptor, std::uint32_t events, SocketHandler& handler);
  void remove(int descriptor);

  bool poll();
  // Until poll() has something to do, or `other` is readable. Neither needs the lock.
  void sleep(int timeout_ms) const;
  void sleep(int timeout_ms, int other) const;

 private:
  Fd epoll_;
};

// Runs a call that makes a descriptor. If we are out of them, it raises the soft limit and tries once more.
Fd new_descriptor(FunctionRef<int()> make);

}  // namespace mpid::transport
