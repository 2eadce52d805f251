// A stream socket between the leaders of two groups that share no communicator yet. All waits make progress.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"
#include "mpid/base/fd.hpp"

namespace mpid::dynamic {

class LeaderLink {
 public:
  // At least one side must write first in an exchange. Both may only if the data fits the socket's buffers.
  LeaderLink(Fd socket, bool speaks_first) : socket_(std::move(socket)), speaks_first_(speaks_first) {}

  int socket() const { return socket_.get(); }

  // Both return false if the connection has ended.
  bool write(std::string_view bytes);
  bool read(const Buffer& into);

  std::string exchange(const std::string& ours);

 private:
  Fd socket_;
  bool speaks_first_;
};

// Creates the inter-communicator with the group at the other end of the link that `root` opens. If that fails, all
// members of `local` fail.
Ref<comm::Communicator> connect_over_link(comm::Communicator& local, int root, FunctionRef<LeaderLink()> open);

// Waits until `descriptor` is ready, or returns false if `alarm` becomes readable first. An alarm of -1 means none.
// Several threads may wait for the same descriptor.
bool wait_unless(int alarm, int descriptor, short events);

// A descriptor that becomes readable after `delay`.
Fd start_alarm(std::chrono::milliseconds delay);

// Takes ownership of the descriptor that a system call has returned, or fails with the call's errno.
Fd opened(int descriptor, ErrorCode code, const char* call);

}  // namespace mpid::dynamic
