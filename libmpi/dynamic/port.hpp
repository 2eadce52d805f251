// Ports, for MPI_Comm_accept and MPI_Comm_connect. A client needs only the port's name, and may be in another job.
//
// A port is a TCP listener of its own, so a name that is stale or wrong fails at once, and harms no job.
//
//   client -> server   the secret from the name   at once; any other caller is dropped
//   client <- server   one byte                   when an accept takes this client
//   client -> server   one byte                   the client has not given up meanwhile; now both have a LeaderLink
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "libmpi/dynamic/leader_link.hpp"

namespace mpid::dynamic {

class Port {
 public:
  Port();

  std::string name() const;

  // Empty if the alarm (leader_link.hpp) goes off first.
  std::optional<LeaderLink> accept(int alarm);
  void close();  // also ends the accepts of other threads

 private:
  struct Caller {
    Fd socket;
    std::string presented;
  };

  Fd take_client();
  bool admit_caller();
  void watch(int operation, const Fd& socket);

  Fd listener_;
  Fd activity_;                 // readable when the listener or a caller is
  std::deque<Caller> callers_;  // connections that have not sent the whole secret yet
  transport::EndpointAddress endpoint_;
};

std::string open_port();
void close_port(std::string_view name);

using Timeout = std::optional<std::chrono::milliseconds>;  // none: for as long as the port is open
inline constexpr std::chrono::minutes default_connect_timeout{2};

Timeout timeout_in(const attached::Info& hints);

LeaderLink accept_at(std::string_view name, Timeout timeout);
LeaderLink connect_to(std::string_view name, Timeout timeout);

}  // namespace mpid::dynamic
