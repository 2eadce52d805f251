// How jobs end.
#pragma once

#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// The cause for a job that mpid itself ends or refuses.
protocol::Cancel failure(const std::string& reason);
protocol::Cancel failure(const Error& why);  // which may be a lost race
protocol::JobResult result_of(const protocol::Cancel& cancel);

// A supervisor runs with the user's rights, so what it reports is cut to size and made printable before root keeps it.
protocol::JobResult vetted(const protocol::JobResult& reported, const protocol::JobInfo& job);
protocol::MpiUsed vetted(const protocol::MpiUsed& reported);

std::size_t max_result_bytes(const protocol::JobInfo& job);  // of a result that vetted() does not cut

// Sets the result, the state and the time.
void set_ended(protocol::JobInfo& job, const protocol::JobResult& result);

// Sends a client the result (job.proto) in place of the lead, and closes the socket.
void tell_result(Fd client, protocol::JobResult result);
void tell(Fd client, const protocol::ToClient& message);  // a short one

}  // namespace mpid
