// Where the jobs of this user that have no daemon can be asked about themselves, in daemon.proto. The mpictl that has
// started one listens on an abstract unix socket, which leaves nothing behind. Either end talks only to its own user.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

Fd listen_for_own_job(const std::string& job);  // empty if that fails
bool is_own_user(const Fd& connection);

// Those that were started with the same $MPID_SOCKET as this process has, or like it with none.
std::vector<std::string> own_job_ids();
// Empty if there is no such job on this machine. The socket blocks for at most `timeout`.
Fd dial_own_job(const std::string& job, std::chrono::seconds timeout = std::chrono::seconds{15});

protocol::JobInfo own_job(const std::string& id);  // with only its id and its user

}  // namespace mpid
