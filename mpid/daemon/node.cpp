#include "mpid/daemon/node.hpp"

#include "mpid/base/build_info.hpp"
#include "mpid/daemon/load.hpp"

namespace mpid {

protocol::NodeState Node::own_state() const {
  protocol::NodeState state;
  state.set_version(build_info::version);
  state.set_slots(cores.slots());
  describe_load(*this, state);
  protocol::Terms& terms = *state.mutable_terms();
  terms.set_cores(cores.dedicable_cores());
  terms.set_gpus(cores.gpu_count());
  terms.set_exclusive(!settings().oversubscribe);
  terms.set_max_timeout_ms(settings().max_timeout.count());
  terms.set_max_user_slots(settings().max_user_slots);
  for (const std::uint32_t objects : cores.shape()) terms.add_shape(objects);
  drain.describe(state);
  state.set_reason(drain.reason().empty() ? health.fault() : drain.reason());
  for (const auto& [id, job] : jobs.live()) {
    if (job->phase() == Job::Phase::stuck) state.set_reason(fmt::format("a process of job {} cannot be killed", id));
  }
  state.set_drained(!state.reason().empty());
  return state;
}

}  // namespace mpid
