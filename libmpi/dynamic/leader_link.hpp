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
  // In an exchange at least one side must speak first, and only one if there is more to say than a socket holds.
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

// The inter-communicator with the group at the other end of the link that `root` opens. All share its failure.
Ref<comm::Communicator> meet(comm::Communicator& local, int root, FunctionRef<LeaderLink()> open);

// Returns false if `alarm` has become readable before `descriptor` is ready. An alarm of -1 never does.
// Several threads may wait for the same descriptor.
bool wait_unless(int alarm, int descriptor, short events);

// An alarm that goes off after `delay`.
Fd start_alarm(std::chrono::milliseconds delay);

// Owns what a system call has returned, or fails with its errno.
Fd opened(int descriptor, ErrorCode code, const char* call);

}  // namespace mpid::dynamic
