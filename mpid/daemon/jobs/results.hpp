// How jobs end.
#pragma once

#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// mpid ends a job, or refuses it, for `reason`.
protocol::Cancel failure(const std::string& reason);
protocol::JobResult result_of(const protocol::Cancel& cancel);

// A supervisor runs with the user's rights, so what it reports is cut to size and made printable before root keeps it.
protocol::JobResult vetted(const protocol::JobResult& reported, const protocol::JobInfo& job);
protocol::MpiUsed vetted(const protocol::MpiUsed& reported);

std::size_t max_result_bytes(const protocol::JobInfo& job);  // of one that needs no cutting

// Sets the result, the state and the time.
void set_ended(protocol::JobInfo& job, const protocol::JobResult& result);

// Ends a client's conversation of job.proto in the lead's stead.
void tell_result(Fd client, protocol::JobResult result);

}  // namespace mpid
