#include "mpid/supervisor/pmi/linked_world.hpp"

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/messages.hpp"

namespace mpid {

LinkedWorld::LinkedWorld(const JobContext& job, std::shared_ptr<const LocalWorld> world)
    : job_(job), world_(std::move(world)), seats_(world_->ranks.size()) {}

std::uint32_t LinkedWorld::universe_size() const { return std::max(job_.plan.universe_size(), world_->size()); }

std::string LinkedWorld::name() const { return fmt::format("mpid-{:016x}", world_->plan.id()); }

void LinkedWorld::begin(std::size_t place, protocol::RankId::Protocol protocol) {
  Seat& seat = seats_[place];
  if (seat.closed) return;
  if (seat.in_mpi && world_->size() > 1) {
    fail(place, "it has started an MPI program, and its earlier one has not called MPI_Finalize");
    return;
  }
  seat.in_mpi = true;
  seat.gone = false;
  seat.protocol = protocol;
  if (++seat.rounds_begun <= rounds_reported_[protocol]) return;
  rounds_reported_[protocol] = seat.rounds_begun;
  protocol::ToLead message;
  *message.mutable_joined() = id_of(place);
  job_.send(std::move(message));
}

void LinkedWorld::finalize(std::size_t place) { seats_[place].in_mpi = false; }

void LinkedWorld::desert(std::size_t place) {
  if (!seats_[place].in_mpi || seats_[place].closed) return;
  seats_[place].gone = true;
  protocol::ToLead message;
  *message.mutable_deserted() = id_of(place);
  job_.send(std::move(message));
}

void LinkedWorld::abort(std::size_t place, int code, Callback dismiss) {
  seats_[place].gone = true;
  seats_[place].dismiss = std::move(dismiss);
  protocol::ToLead message;
  *message.mutable_aborted()->mutable_rank() = id_of(place);
  message.mutable_aborted()->set_code(code);
  job_.send(std::move(message));
}

void LinkedWorld::fail(std::size_t place, const std::string& reason) {
  protocol::ToLead message;
  *message.mutable_aborted()->mutable_rank() = make_rank_id(world_->number(), world_->ranks[place]);
  message.mutable_aborted()->set_code(protocol::exit_status::refused);
  message.mutable_aborted()->set_reason(reason);
  job_.send(std::move(message));
}

void LinkedWorld::refuse(std::size_t place, const char* function) {
  fail(place, fmt::format("{} works only on mpid's library, and this job keeps its own MPI", function));
}

void LinkedWorld::print_error(std::size_t place, std::string_view text) {
  constexpr std::size_t max_bytes = 64 << 10;
  std::string lines{text.substr(0, max_bytes)};
  if (!lines.ends_with('\n')) lines += '\n';
  protocol::ToLead message;
  message.mutable_output()->set_world(world_->number());
  message.mutable_output()->set_rank(world_->ranks[place]);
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

void LinkedWorld::ask(std::size_t place, wire::Name question, OnAnswer done) {
  if (question.action != wire::Name::Action::unpublish)
    return send_question(place, std::move(question), std::move(done));
  // The lead wants the port too, which neither PMI nor PMIx gives.
  send_question(place, {.action = wire::Name::Action::look_up, .service = question.service},
                [this, place, question, done = std::move(done)](const protocol::RankAnswer& found) mutable {
                  question.port = found.text();
                  found.ok() ? send_question(place, question, done) : done(found);
                });
}

void LinkedWorld::send_question(std::size_t place, wire::Name question, OnAnswer done) {
  protocol::ToLead message;
  *message.mutable_name()->mutable_rank() = id_of(place);
  message.mutable_name()->set_action(static_cast<std::uint32_t>(question.action));
  message.mutable_name()->set_service(std::move(question.service));
  message.mutable_name()->set_port(std::move(question.port));
  seats_[place].questions.push_back(std::move(done));
  job_.send(std::move(message));
}

bool LinkedWorld::take(const protocol::RankAnswer& answer) {
  const std::optional<std::size_t> place = world_->place_of(answer.rank().rank());
  if (!place || seats_[*place].questions.empty()) return false;
  const OnAnswer done = std::move(seats_[*place].questions.front());
  seats_[*place].questions.pop_front();
  done(answer);
  return true;
}

void LinkedWorld::close_rank(protocol::RankEnded& ended) {
  const std::optional<std::size_t> place = world_->place_of(ended.rank().rank());
  if (!place) return;
  Seat& seat = seats_[*place];
  seat.closed = true;
  seat.gone = true;
  if (seat.rounds_begun == 0) return;
  ended.set_in_mpi(seat.in_mpi);
  ended.mutable_rank()->set_round(seat.rounds_begun - (seat.in_mpi ? 1 : 0));
}

void LinkedWorld::wind_down(Awaited awaited) {
  for (Seat& seat : seats_) {
    if (seat.dismiss) std::exchange(seat.dismiss, {})();
  }
  if (awaited == Awaited::living) return;
  for (const auto& [name, done] : std::exchange(open_fences_, {})) done({});
  if (awaited != Awaited::living_here) return;
  for (Seat& seat : seats_) {
    for (const OnAnswer& done : std::exchange(seat.questions, {})) done({});
  }
}

bool LinkedWorld::is_vacated() const { return std::all_of(seats_.begin(), seats_.end(), std::mem_fn(&Seat::gone)); }

protocol::RankId LinkedWorld::id_of(std::size_t place) const {
  const Seat& seat = seats_[place];
  protocol::RankId id = make_rank_id(world_->number(), world_->ranks[place], std::max(seat.rounds_begun, 1U) - 1);
  id.set_protocol(seat.protocol);
  return id;
}

}  // namespace mpid
