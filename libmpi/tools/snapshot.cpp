#include "libmpi/tools/snapshot.hpp"

#include <algorithm>

#include "libmpi/coll/run.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/comm/partner.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/p2p/task_queue.hpp"
#include "libmpi/support/callers.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/event_ring.hpp"
#include "mpid/base/snapshot.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::tools {
namespace {

using wire::Transfer;

constexpr std::size_t max_waits = 8;
constexpr std::size_t max_unreceived = 4;

wire::Process describe(transport::ProcessIndex process) {
  const transport::ProcessId id = p2p::id_of(process);
  return {id.world, static_cast<std::uint32_t>(id.rank)};
}

wire::Process find_peer(const p2p::Need& need) {
  if (const std::optional<transport::ProcessIndex> partner = comm::partner_of(need)) return describe(*partner);
  return need.rank == p2p::any_source ? wire::Process{.rank = wire::Process::any} : wire::Process{};
}

Transfer describe(const p2p::Need& need) {
  const comm::Communicator* communicator = comm::Communicator::find(need.context);
  Transfer transfer{.kind = static_cast<Transfer::Kind>(need.kind),
                    .peer = find_peer(need),
                    .tag = need.tag == p2p::any_tag ? Transfer::any_tag : need.tag,
                    .bytes = need.bytes,
                    .communicator = need.context & ~comm::purpose_mask};
  const auto purpose = static_cast<comm::Purpose>(need.context & comm::purpose_mask);
  if (purpose == comm::Purpose::point_to_point) transfer.purpose = Transfer::Purpose::point_to_point;
  if (purpose == comm::Purpose::collective) {
    transfer.purpose = Transfer::Purpose::collective;
    transfer.tag = coll::CollectiveTag{need.tag}.sequence();
    transfer.collective = coll::CollectiveTag{need.tag}.function();
  }
  if (communicator == nullptr) return transfer;
  transfer.communicator_size = static_cast<std::uint32_t>(communicator->size());
  transfer.communicator_is_users = communicator->handle() != 0;
  transfer.communicator_name = communicator->name;
  return transfer;
}

wire::Wait describe(const p2p::Waiting& waiting) {
  p2p::Needs needs;
  waiting.explain(needs);
  wire::Wait wait{
      .call = waiting.call != nullptr ? waiting.call : "MPI_Finalize",  // or the exit hook that stands for it
      .needs_only_one = needs.only_one,
      .revocable = needs.revocable,
      .open_ended = needs.open_ended};
  for (const p2p::Need& need : needs.list) {
    if (wait.needs.size() < wire::Wait::max_needs) wait.needs.push_back(describe(need));
  }
  wait.needs_left_out = needs.list.size() - wait.needs.size();
  return wait;
}

// Messages that a receive of `wait` misses by only the tag or the communicator come first.
std::vector<Transfer> find_unreceived(const wire::Wait& wait) {
  std::vector<p2p::Need> likely;
  std::vector<p2p::Need> others;
  p2p::engine.matcher.for_each_message([&](const p2p::Message& message) {
    const p2p::Envelope& envelope = message.envelope;
    const wire::Process sender = describe(message.sender->process());
    const bool is_likely = std::any_of(wait.needs.begin(), wait.needs.end(), [&](const Transfer& need) {
      return (need.peer == sender || need.peer.rank == wire::Process::any) &&
             (need.communicator == (envelope.context & ~comm::purpose_mask) || need.tag == envelope.tag);
    });
    std::vector<p2p::Need>& list = is_likely ? likely : others;
    if (list.size() == max_unreceived) return;
    list.push_back({.context = envelope.context,
                    .process = message.sender->process(),
                    .tag = envelope.tag,
                    .bytes = message.bytes});
  });
  likely.insert(likely.end(), others.begin(), others.end());
  std::vector<Transfer> unreceived;
  for (const p2p::Need& message : likely) {
    if (unreceived.size() < max_unreceived) unreceived.push_back(describe(message));
  }
  return unreceived;
}

void add_frames(wire::Traffic& traffic, const p2p::Peer* peer) {
  if (peer == nullptr) return;
  traffic.sent += peer->frames_sent();
  traffic.received += peer->frames_received();
}

void add_traffic_by_world(wire::Snapshot& snapshot) {
  const transport::Directory& directory = p2p::engine.networks->directory();
  for (transport::ProcessIndex process = 0; process < directory.size(); ++process) {
    const p2p::Peer* peer = p2p::engine.find_peer(process);
    if ((peer == nullptr && !directory.is_held(process)) || p2p::is_lost(process)) continue;
    if (peer != nullptr && !peer->is_settled()) snapshot.settled = false;
    const wire::Process world{directory.id_of(process).world, wire::Process::any};
    auto traffic = std::find_if(snapshot.traffic.begin(), snapshot.traffic.end(),
                                [&](const wire::Traffic& each) { return each.with == world; });
    if (traffic == snapshot.traffic.end()) traffic = snapshot.traffic.insert(traffic, {world});
    traffic->connected |= directory.is_held(process);
    add_frames(*traffic, peer);
  }
}

void add_traffic_with(wire::Snapshot& snapshot, const wire::Process& other) {
  if (const std::optional<transport::ProcessIndex> process = p2p::find_process({other.world, other.rank})) {
    add_frames(snapshot.traffic.emplace_back(wire::Traffic{other}), p2p::engine.find_peer(*process));
  }
}

std::uint32_t count_survivors() {
  const auto is_ours = [](const p2p::LostProcess& lost) { return lost.id.world == p2p::welcome().world; };
  return p2p::world_size() - static_cast<std::uint32_t>(std::ranges::count_if(p2p::lost_processes(), is_ours));
}

}  // namespace

void send_snapshot(const std::vector<p2p::Waiting>& waits, bool has_open_sessions) {
  bootstrap::Launcher& launcher = *p2p::engine.launcher;
  const Result<wire::Survey> survey =
      wire::decode_fields<wire::Survey>(std::exchange(launcher.survey, {}).value_or(""));
  if (!survey) return;
  if (survey->all_asleep) p2p::engine.networks->note_all_asleep();
  const bool has_other_threads = p2p::has_other_threads();
  std::vector<wire::CodeAddress> callers = find_callers(/*may_ask_python=*/!has_other_threads);
  wire::Snapshot snapshot{.survey = survey->number,
                          .world = p2p::welcome().world,
                          .world_size = count_survivors(),
                          .wait_number = vitals->sleeping_wait.load(std::memory_order_relaxed),
                          .settled = p2p::task_queue.empty() && !p2p::helper.is_in_task() && !comm::may_yet_give_up() &&
                                     !p2p::engine.reserve.may_lend(tuning.reserve.stuck_bytes) &&
                                     !p2p::engine.networks->has_work_in_flight(),
                          .has_other_threads = has_other_threads,
                          .callers = std::move(callers)};
  snapshot.finished = launcher.finalizing && !launcher.released && !coll::has_collective_requests() &&
                      !(has_open_sessions && snapshot.has_other_threads);
  for (const p2p::Waiting& waiting : waits) {
    wire::Wait wait = describe(waiting);
    if (snapshot.waits.size() == max_waits) snapshot.has_other_threads |= wait.open_ended;
    if (snapshot.waits.size() < max_waits) snapshot.waits.push_back(std::move(wait));
  }
  snapshot.unreceived = find_unreceived(snapshot.waits.front());
  if (survey->events_of_rank == p2p::own_process()) snapshot.events = event_ring.lines();
  add_traffic_by_world(snapshot);
  for (const wire::Wait& wait : snapshot.waits) {
    for (const Transfer& need : wait.needs) add_traffic_with(snapshot, need.peer);
  }
  for (const wire::Process& suspect : survey->suspects) add_traffic_with(snapshot, suspect);
  launcher.send_snapshot(wire::encode_fields(std::move(snapshot)));
}

}  // namespace mpid::tools
