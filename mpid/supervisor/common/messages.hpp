// Small helpers for the messages of the job links.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/protocol/link.pb.h"
#include "mpid/protocol/protocol.hpp"

namespace mpid {

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

// Why a job ends.
using Cause = protocol::Cancel;
Cause make_failure(int exit_status, std::string reason);
Cause make_refusal(std::string reason);
Cause make_refusal(const Error& error);  // adds a hint if a resource limit is the cause
Cause make_cancellation(int exit_status, std::string reason);
protocol::JobResult make_result(const Cause& cause);

protocol::RankId make_rank_id(std::uint32_t world, std::uint32_t rank, std::uint32_t round = 0);

Repeated<protocol::RankBlock> fold_layout(std::span<const std::uint32_t> node_of_rank);
std::vector<std::uint32_t> unfold_layout(const Repeated<protocol::RankBlock>& blocks);

JobSettings within_ceilings(JobSettings settings, const protocol::Assignment& assignment);

PortRange ports_of(const protocol::Assignment& assignment);

std::uint64_t random_number();

std::int64_t monotonic_clock_ns();  // the clock of the ranks' recordings

}  // namespace mpid
