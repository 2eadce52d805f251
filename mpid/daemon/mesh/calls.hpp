// Both ends of a call from one node to another, or to itself.
#pragma once

#include <functional>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/daemon/work.hpp"
#include "mpid/protocol/mesh.pb.h"

namespace mpid {

inline constexpr std::size_t max_mesh_frame_bytes = std::size_t{32} << 20;

// Gets each answer of a call. An error is the last: a refusal, or the loss of the link.
using OnAnswer = std::function<void(const Result<protocol::Answer>&)>;

// Sends an answer. It may be called at once or later, and does nothing after the call was closed.
using Respond = std::function<void(protocol::Answer)>;

// Serves a call from the node `caller`. What it returns is kept until the call is closed.
using Serve = std::function<Work(const protocol::Call&, const std::string& caller, const Respond&)>;

// The error number of a refusal that is due to the caller's outdated view of the node's cores or health.
inline constexpr int lost_race = ERESTART;
// That of a refusal by a node which has no record of the job.
inline constexpr int unknown_job = ESRCH;

inline protocol::Answer refusal(const Error& why) {
  protocol::Answer answer;
  answer.set_refusal(why.message());
  answer.set_lost_race(why.error_number() == lost_race);
  answer.set_unknown_job(why.error_number() == unknown_job);
  return answer;
}

inline protocol::Answer done() {
  protocol::Answer answer;
  answer.mutable_reply()->set_done(true);
  return answer;
}

inline Work answer_now(const Respond& respond, protocol::Answer answer) {
  respond(std::move(answer));
  return nullptr;
}

// Whether the node said no, so that asking again is of no use.
inline bool is_refusal(const Error& error) {
  return error.error_number() == ECANCELED || error.error_number() == lost_race || error.error_number() == unknown_job;
}

// Passes on the error of a call that was made on the caller's behalf.
inline protocol::Answer failure_behind(const Error& why) {
  if (is_refusal(why)) return refusal(why);
  protocol::Answer answer;
  answer.set_trouble(why.message());
  return answer;
}

inline Result<protocol::Answer> outcome_of(const protocol::Answer& answer) {
  if (answer.unknown_job()) return Error{answer.refusal(), unknown_job};
  if (answer.has_refusal()) return Error{answer.refusal(), answer.lost_race() ? lost_race : ECANCELED};
  if (answer.has_trouble()) return Error{answer.trouble(), EHOSTDOWN};
  return answer;
}

}  // namespace mpid
