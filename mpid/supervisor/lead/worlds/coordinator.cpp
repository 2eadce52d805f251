#include "mpid/supervisor/lead/worlds/coordinator.hpp"

#include <algorithm>

namespace mpid {
namespace {

using Kind = protocol::ToLead::KindCase;

constexpr const char* no_more_worlds = "the job is being stopped";

// The rank that a message is about, if any.
const protocol::RankId* subject_of(const protocol::ToLead& message) {
  switch (message.kind_case()) {
    case Kind::kJoined:
      return &message.joined();
    case Kind::kFinalizing:
      return &message.finalizing();
    case Kind::kEndpoint:
      return &message.endpoint().rank();
    case Kind::kFindEndpoint:
      return &message.find_endpoint();
    case Kind::kProgramExited:
      return &message.program_exited();
    case Kind::kEnded:
      return &message.ended().rank();
    case Kind::kAborted:
      return &message.aborted().rank();
    case Kind::kCrashed:
      return &message.crashed().rank();
    case Kind::kLinkFailed:
      return &message.link_failed().rank();
    case Kind::kSpawn:
      return &message.spawn().rank();
    case Kind::kName:
      return &message.name().rank();
    case Kind::kWarning:
      return &message.warning().rank();
    case Kind::kInterruption:
      return &message.interruption().rank();
    case Kind::kProposal:
      return &message.proposal().rank();
    default:
      return nullptr;
  }
}

}  // namespace

Coordinator::Coordinator(JobNodes& nodes, Handlers handlers)
    : nodes_(nodes),
      handlers_(std::move(handlers)),
      policy_(nodes, worlds_, handlers_.on_failure,
              {.add = [this](std::uint32_t world, std::uint32_t rank) { lose_ranks(worlds_.at(world), {rank}); },
               .contains = std::bind_front(&Arbiter::is_lost, &arbiter_)}) {}

void Coordinator::prepare_first(const Repeated<protocol::Program>& programs, std::vector<std::uint32_t> node_of_rank,
                                const std::string& parent_port) {
  prepare(programs, std::move(node_of_rank), parent_port);
}

void Coordinator::start_first() { start(worlds_.at(0)); }

World& Coordinator::prepare(const Repeated<protocol::Program>& programs, std::vector<std::uint32_t> node_of_rank,
                            const std::string& parent_port) {
  World& world = worlds_[next_world_];
  world.number = next_world_++;
  world.id = random_number();
  world.nodes = node_of_rank;
  std::sort(world.nodes.begin(), world.nodes.end());
  world.nodes.erase(std::unique(world.nodes.begin(), world.nodes.end()), world.nodes.end());
  world.awaited_nodes = world.nodes.size();
  world.running = node_of_rank.size();
  world.ended.resize(node_of_rank.size());
  world.node_of_rank = std::move(node_of_rank);

  protocol::ToNode message;
  protocol::WorldPlan& plan = *message.mutable_prepare();
  plan.set_world(world.number);
  plan.set_id(world.id);
  *plan.mutable_programs() = programs;
  *plan.mutable_blocks() = fold_layout(world.node_of_rank);
  plan.set_parent_port(parent_port);
  nodes_.multicast(world.nodes, message);
  return world;
}

void Coordinator::start(World& world) {
  world.awaited_nodes = world.nodes.size();
  protocol::ToNode message;
  message.set_start(world.number);
  nodes_.multicast(world.nodes, message);
}

void Coordinator::receive(std::uint32_t node, const protocol::ToLead& message) {
  if (message.has_prepared()) {
    prepared(message.prepared());
  } else if (message.has_started()) {
    started(message.started());
  } else if (message.has_probed()) {
    policy_.probe_answered(node);
  } else if (message.has_mpi_done()) {
    if (const auto world = worlds_.find(message.mpi_done()); world != worlds_.end()) note_mpi_done(world->second, node);
  } else if (const protocol::RankId* rank = subject_of(message)) {
    const auto world = worlds_.find(rank->world());
    if (world != worlds_.end() && rank->rank() < world->second.node_of_rank.size()) {
      receive_about_rank(node, world->second, message);
    }
  }
}

void Coordinator::lose_node(std::uint32_t node) {
  for (auto& [number, world] : worlds_) {
    if (std::binary_search(world.nodes.begin(), world.nodes.end(), node)) note_mpi_done(world, node);
  }
}

void Coordinator::go_on_without(std::uint32_t node, const Cause& cause) {
  policy_.note_loss(cause);
  for (auto next = worlds_.begin(); next != worlds_.end();) {
    World& world = (next++)->second;
    if (!std::ranges::binary_search(world.nodes, node)) continue;
    if (world.spawner && world.awaited_nodes > 0) {
      abandon_spawn(world, Error{cause.reason()});
      continue;
    }
    std::vector<std::uint32_t> ranks;
    for (std::uint32_t rank = 0; rank < world.node_of_rank.size(); ++rank) {
      if (world.node_of_rank[rank] != node) continue;
      ranks.push_back(rank);
      world.running -= world.ended[rank] ? 0 : 1;
      world.ended[rank] = true;
    }
    lose_ranks(world, std::move(ranks));
    if (world.running == 0) forget(world.number);
  }
}

void Coordinator::lose_ranks(World& world, std::vector<std::uint32_t> ranks) {
  std::erase_if(ranks, [&](std::uint32_t rank) { return arbiter_.is_lost(world.id, rank); });
  if (ranks.empty()) return;
  if (world.unlost_on_node.empty()) {
    for (const std::uint32_t node : world.node_of_rank) ++world.unlost_on_node[node];
  }
  for (const std::uint32_t rank : ranks) {
    if (const std::uint32_t node = world.node_of_rank[rank]; --world.unlost_on_node[node] == 0)
      world.emptied_nodes.insert(node);
  }
  arbiter_.announce_loss(world, ranks);
  release_finalized(world);
}

void Coordinator::stop() {
  if (std::exchange(stopped_, true)) return;
  policy_.stop();
  for (const auto& [node, question] : std::exchange(unplaced_, {})) answer(question.rank(), Error{no_more_worlds});
  for (auto& [number, world] : worlds_) {
    if (world.spawner && world.awaited_nodes > 0) answer(*world.spawner, Error{no_more_worlds});
    release_finalized(world);
  }
}

// Returns whether this was the last node to report, and all went well.
bool Coordinator::count_report(const protocol::WorldReport& report) {
  const auto found = worlds_.find(report.world());
  if (stopped_ || found == worlds_.end()) return false;
  World& world = found->second;
  if (!report.has_failure()) return --world.awaited_nodes == 0;
  if (!world.spawner) {
    handlers_.on_failure.on_fatal(report.failure());
    return false;
  }
  abandon_spawn(world, Error{report.failure().reason()});
  return false;
}

void Coordinator::abandon_spawn(World& world, const Error& why) {
  if (world.spawner) answer(*world.spawner, why);
  protocol::ToNode message;
  message.set_drop(world.number);
  nodes_.multicast(world.nodes, message);
  forget(world.number);
}

void Coordinator::prepared(const protocol::WorldReport& report) {
  for (const std::string& notice : report.notices()) handlers_.on_notice(notice);
  if (!count_report(report)) return;
  report.world() == 0 ? handlers_.on_prepared() : start(worlds_.at(report.world()));
}

void Coordinator::started(const protocol::WorldReport& report) {
  if (!count_report(report)) return;
  const World& world = worlds_.at(report.world());
  world.spawner ? answer(*world.spawner, world.spawned_ranks, world.id) : handlers_.on_started();
}

void Coordinator::receive_about_rank(std::uint32_t node, World& world, const protocol::ToLead& message) {
  switch (message.kind_case()) {
    case Kind::kJoined:
      joined(world, message.joined());
      break;
    case Kind::kFinalizing:
      world.rounds[message.finalizing().round()].finalizing_nodes.insert(node);
      release_finalized(world);
      break;
    case Kind::kEndpoint:
      world.endpoint_of(message.endpoint().rank()).content = message.endpoint().text();
      hand_out_endpoint(world, message.endpoint().rank());
      break;
    case Kind::kFindEndpoint:
      world.endpoint_of(message.find_endpoint()).waiting_nodes.push_back(node);
      hand_out_endpoint(world, message.find_endpoint());
      break;
    case Kind::kProgramExited:
      policy_.program_exited(message.program_exited());
      break;
    case Kind::kEnded:
      rank_ended(world, message.ended());
      break;
    case Kind::kAborted:
      policy_.rank_aborted(message.aborted());
      break;
    case Kind::kCrashed:
      policy_.rank_crashed(message.crashed());
      break;
    case Kind::kLinkFailed:
      policy_.link_failed(message.link_failed());
      break;
    case Kind::kSpawn:
      spawn(node, message.spawn());
      break;
    case Kind::kName:
      answer(message.name().rank(), names_.answer(message.name()));
      break;
    case Kind::kInterruption:
      arbiter_.pass_on(message.interruption().text());
      break;
    case Kind::kProposal:
      arbiter_.take_proposal(world, message.proposal());
      break;
    case Kind::kWarning:
      if (!std::exchange(warned_, true)) handlers_.on_notice(policy_.describe_warning(message.warning()));
      break;
    default:
      break;
  }
}

void Coordinator::joined(World& world, const protocol::RankId& rank) {
  if (!world.latest_joiner || rank.round() > world.latest_joiner->round()) world.latest_joiner = rank;
  policy_.check_all_can_join(world);
}

void Coordinator::note_mpi_done(World& world, std::uint32_t node) {
  world.mpi_done_nodes.insert(node);
  release_finalized(world);
}

// The endpoints of the latest round stay, for sessions that begin after MPI_Finalize.
void Coordinator::release_finalized(World& world) {
  for (auto round = world.rounds.begin(); round != world.rounds.end(); ++round) {
    const std::set<std::uint32_t>& finalizing = round->second.finalizing_nodes;
    const std::size_t excused = world.emptied_nodes.size() + (stopped_ ? world.mpi_done_nodes.size() : 0);
    if (finalizing.size() + excused < world.nodes.size()) continue;
    const auto is_awaited = [&](std::uint32_t node) {
      return !finalizing.contains(node) && !world.mpi_done_nodes.contains(node) && !world.emptied_nodes.contains(node);
    };
    if (round->second.released || std::any_of(world.nodes.begin(), world.nodes.end(), is_awaited)) continue;
    round->second.released = true;
    world.rounds.erase(world.rounds.begin(), round);
    protocol::ToNode message;
    *message.mutable_release() = make_rank_id(world.number, 0, round->first);
    nodes_.multicast(world.nodes, message);
  }
}

void Coordinator::hand_out_endpoint(World& world, const protocol::RankId& rank) {
  World::EndpointSlot& slot = world.endpoint_of(rank);
  if (!slot.content) return;
  protocol::ToNode message;
  *message.mutable_endpoint()->mutable_rank() = rank;
  message.mutable_endpoint()->set_text(*slot.content);
  for (const std::uint32_t node : std::exchange(slot.waiting_nodes, {})) nodes_.send(node, message);
}

void Coordinator::rank_ended(World& world, const protocol::RankEnded& ended) {
  const protocol::RankId& rank = ended.rank();
  if (world.ended[rank.rank()]) return;
  world.ended[rank.rank()] = true;
  --world.running;
  if (!world.earliest_exit || rank.round() < world.earliest_exit->round()) world.earliest_exit = rank;
  policy_.rank_ended(world, ended);
  if (world.running == 0 && ended.program_lives()) lose_ranks(world, {rank.rank()});  // its last word would be ignored
  if (world.running == 0) forget(world.number);
}

void Coordinator::spawn(std::uint32_t node, const protocol::SpawnQuestion& question) {
  if (stopped_) return answer(question.rank(), Error{no_more_worlds});
  unplaced_.emplace_back(node, question);
  if (unplaced_.size() == 1) handlers_.on_spawn(node, question);
}

void Coordinator::start_spawned(Result<SpawnPlaces> places) {
  if (unplaced_.empty()) return;
  protocol::SpawnQuestion question = std::move(unplaced_.front().second);
  unplaced_.pop_front();
  if (places) {
    std::string counts;
    auto program = question.mutable_programs()->begin();
    for (const std::uint32_t ranks : places->ranks_of_program) {
      (program++)->set_ranks(ranks);
      counts += fmt::format("{}{}", counts.empty() ? "" : " ", ranks);
    }
    World& world = prepare(question.programs(), std::move(places->node_of_rank), question.parent_port());
    world.spawner = question.rank();
    world.spawned_ranks = counts;
  } else {
    answer(question.rank(), places.error());
  }
  if (!unplaced_.empty()) handlers_.on_spawn(unplaced_.front().first, unplaced_.front().second);
}

// A spawned rank that has entered MPI_Finalize is about to leave, and its parent may already ask for the next.
std::vector<std::uint32_t> Coordinator::ranks_on_nodes() const {
  std::vector<std::uint32_t> counts(nodes_.size());
  for (const auto& [number, world] : worlds_) {
    for (std::size_t rank = 0; rank < world.node_of_rank.size(); ++rank) {
      const std::uint32_t node = world.node_of_rank[rank];
      const bool leaves =
          number > 0 && !world.rounds.empty() && world.rounds.rbegin()->second.finalizing_nodes.contains(node);
      if (!world.ended[rank] && !leaves) ++counts[node];
    }
  }
  return counts;
}

void Coordinator::answer(const protocol::RankId& rank, const Result<std::string>& outcome, std::uint64_t world_id) {
  const auto world = worlds_.find(rank.world());
  if (world == worlds_.end()) return;
  protocol::ToNode message;
  *message.mutable_answer()->mutable_rank() = rank;
  message.mutable_answer()->set_world_id(world_id);
  message.mutable_answer()->set_ok(static_cast<bool>(outcome));
  message.mutable_answer()->set_text(outcome ? *outcome : outcome.error().message());
  nodes_.send(world->second.node_of_rank[rank.rank()], std::move(message));
}

void Coordinator::forget(std::uint32_t world) {
  worlds_.erase(world);
  if (!worlds_.empty()) return;
  policy_.all_ranks_ended();
  handlers_.on_all_ended();
}

}  // namespace mpid
