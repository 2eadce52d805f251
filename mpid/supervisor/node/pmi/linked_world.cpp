#include "mpid/supervisor/node/pmi/linked_world.hpp"

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

LinkedWorld::LinkedWorld(const JobContext& job, std::shared_ptr<const LocalWorld> world)
    : job_(job), world_(std::move(world)), states_(world_->ranks.size()) {}

std::uint32_t LinkedWorld::universe_size() const { return std::max(job_.plan.universe_size(), world_->size()); }

std::string LinkedWorld::name() const { return fmt::format("mpid-{:016x}", world_->plan.id()); }

void LinkedWorld::begin(std::size_t local_rank, protocol::RankId::Protocol protocol) {
  RankState& state = states_[local_rank];
  if (state.closed) return;
  if (state.in_mpi && world_->size() > 1) {
    fail(local_rank, "it has started an MPI program, and its earlier one has not called MPI_Finalize");
    return;
  }
  state.in_mpi = true;
  state.gone = false;
  state.protocol = protocol;
  if (++state.rounds_begun <= rounds_reported_[protocol]) return;
  rounds_reported_[protocol] = state.rounds_begun;
  protocol::ToLead message;
  *message.mutable_joined() = id_of(local_rank);
  job_.send(std::move(message));
}

void LinkedWorld::finalize(std::size_t local_rank) { states_[local_rank].in_mpi = false; }

void LinkedWorld::program_exited(std::size_t local_rank) {
  if (!states_[local_rank].in_mpi || states_[local_rank].closed) return;
  states_[local_rank].gone = true;
  protocol::ToLead message;
  *message.mutable_program_exited() = id_of(local_rank);
  job_.send(std::move(message));
}

void LinkedWorld::abort(std::size_t local_rank, int code, Callback dismiss) {
  states_[local_rank].gone = true;
  states_[local_rank].dismiss = std::move(dismiss);
  protocol::ToLead message;
  *message.mutable_aborted()->mutable_rank() = id_of(local_rank);
  message.mutable_aborted()->set_code(code);
  job_.send(std::move(message));
}

void LinkedWorld::fail(std::size_t local_rank, const std::string& reason) {
  protocol::ToLead message;
  *message.mutable_aborted()->mutable_rank() = make_rank_id(world_->number(), world_->ranks[local_rank]);
  message.mutable_aborted()->set_code(protocol::exit_status::refused);
  message.mutable_aborted()->set_reason(reason);
  job_.send(std::move(message));
}

void LinkedWorld::refuse(std::size_t local_rank, const char* function) {
  fail(local_rank, fmt::format("{} works only on mpid's library, and this job keeps its own MPI", function));
}

void LinkedWorld::print_error(std::size_t local_rank, std::string_view text) {
  constexpr std::size_t max_bytes = 64 << 10;
  std::string lines{text.substr(0, max_bytes)};
  if (!lines.ends_with('\n')) lines += '\n';
  protocol::ToLead message;
  message.mutable_output()->set_world(world_->number());
  message.mutable_output()->set_rank(world_->ranks[local_rank]);
  message.mutable_output()->set_is_error(!job_.plan.streams().merged());
  message.mutable_output()->set_data(std::move(lines));
  job_.send(std::move(message));
}

void LinkedWorld::fence(const std::string& kind, std::uint32_t nodes, std::string data, OnData done) {
  if (data.size() > max_fence_bytes) {
    fail(0, fmt::format("its node has over {} to exchange at once", format_size(max_fence_bytes)));
    return;
  }
  protocol::ToLead message;
  protocol::Fence& fence = *message.mutable_fence();
  fence.set_name(fmt::format("{} {}", kind, fences_begun_[kind]++));
  fence.set_nodes(nodes);
  fence.set_data(std::move(data));
  open_fences_.emplace(fence.name(), std::move(done));
  job_.send(std::move(message));
}

void LinkedWorld::take(const protocol::Fence& fence) {
  if (const auto open = open_fences_.extract(fence.name())) open.mapped()(fence.data());
}

void LinkedWorld::ask(std::size_t local_rank, wire::Name question, OnAnswer done) {
  if (question.action != wire::Name::Action::unpublish)
    return send_question(local_rank, std::move(question), std::move(done));
  // The lead needs the port to unpublish a name. Neither PMI nor PMIx gives it, so it is looked up first.
  send_question(local_rank, {.action = wire::Name::Action::look_up, .service = question.service},
                [this, local_rank, question, done = std::move(done)](const protocol::RankAnswer& found) mutable {
                  question.port = found.text();
                  found.ok() ? send_question(local_rank, question, done) : done(found);
                });
}

void LinkedWorld::send_question(std::size_t local_rank, wire::Name question, OnAnswer done) {
  protocol::ToLead message;
  *message.mutable_name()->mutable_rank() = id_of(local_rank);
  message.mutable_name()->set_action(static_cast<std::uint32_t>(question.action));
  message.mutable_name()->set_service(std::move(question.service));
  message.mutable_name()->set_port(std::move(question.port));
  states_[local_rank].questions.push_back(std::move(done));
  job_.send(std::move(message));
}

bool LinkedWorld::take(const protocol::RankAnswer& answer) {
  const std::optional<std::size_t> local_rank = world_->local_rank_of(answer.rank().rank());
  if (!local_rank || states_[*local_rank].questions.empty()) return false;
  const OnAnswer done = std::move(states_[*local_rank].questions.front());
  states_[*local_rank].questions.pop_front();
  done(answer);
  return true;
}

void LinkedWorld::close_rank(protocol::RankEnded& ended) {
  const std::optional<std::size_t> local_rank = world_->local_rank_of(ended.rank().rank());
  if (!local_rank) return;
  RankState& state = states_[*local_rank];
  state.closed = true;
  state.gone = true;
  if (state.rounds_begun == 0) return;
  ended.set_in_mpi(state.in_mpi);
  ended.mutable_rank()->set_round(state.rounds_begun - (state.in_mpi ? 1 : 0));
}

void LinkedWorld::wind_down(Awaited awaited) {
  for (RankState& state : states_) {
    if (state.dismiss) std::exchange(state.dismiss, {})();
  }
  if (awaited == Awaited::living) return;
  for (const auto& [name, done] : std::exchange(open_fences_, {})) done({});
  if (awaited != Awaited::living_here) return;
  for (RankState& state : states_) {
    for (const OnAnswer& done : std::exchange(state.questions, {})) done({});
  }
}

bool LinkedWorld::is_mpi_done() const {
  return std::all_of(states_.begin(), states_.end(), std::mem_fn(&RankState::gone));
}

protocol::RankId LinkedWorld::id_of(std::size_t local_rank) const {
  const RankState& state = states_[local_rank];
  protocol::RankId id = make_rank_id(world_->number(), world_->ranks[local_rank], std::max(state.rounds_begun, 1U) - 1);
  id.set_protocol(state.protocol);
  return id;
}

}  // namespace mpid
