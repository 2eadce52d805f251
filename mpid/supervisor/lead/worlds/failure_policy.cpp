#include "mpid/supervisor/lead/worlds/failure_policy.hpp"

#include <algorithm>
#include <cstring>

#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

// A symptom can arrive before its cause. These are the times that we wait for the cause.
constexpr std::chrono::seconds wrapper_exit_delay{2};      // for a script to pass on its program's status
constexpr std::chrono::milliseconds peer_exit_delay{250};  // a dying rank's sockets close before it is reaped

constexpr std::size_t max_reason_bytes = 4096;

std::string quote_reason(std::string_view reason) { return printable(reason.substr(0, max_reason_bytes)); }

Cause failure_of(const protocol::RankEnded& ended, const std::string& who) {
  const auto signal = static_cast<int>(ended.signal());
  const std::string note = ended.limit_note().empty() ? "" : "; " + ended.limit_note();
  if (signal == 0) {
    return make_failure(static_cast<int>(ended.exit_code()),
                        fmt::format("{} exited with status {}{}", who, ended.exit_code(), note));
  }
  const std::string call = describe_last_call(ended.last_call(), ended.in_call());
  return make_failure(protocol::exit_status::of_signal(signal),
                      fmt::format("{} was killed by {} ({}{}){}{}", who, signal_name(signal), ::strsignal(signal),
                                  ended.dumped_core() ? ", core dumped" : "", call, note));
}

}  // namespace

FailurePolicy::FailurePolicy(JobNodes& nodes, const Worlds& worlds, Handlers handlers)
    : nodes_(nodes), worlds_(worlds), handlers_(std::move(handlers)) {}

void FailurePolicy::rank_ended(const World& world, const protocol::RankEnded& ended) {
  if (aborters_.contains({world.number, ended.rank().rank()})) {
    handlers_.on_fatal(*pending_abort_);
  } else if (ended.exit_code() != 0 || ended.signal() != 0) {
    const bool finalized = ended.rank().round() > 0 && !ended.in_mpi();
    (finalized ? handlers_.on_late : handlers_.on_fatal)(failure_of(ended, describe(ended.rank())));
  } else if (ended.in_mpi() && running_ranks() > 0) {
    handlers_.on_fatal(make_refusal(describe(ended.rank()) + " exited without calling MPI_Finalize"));
  } else if (world.spawner && ended.rank().round() == 0 && running_ranks() > world.running) {
    handlers_.on_fatal(make_refusal(describe(ended.rank()) + " exited without calling MPI_Init, and its parent waits"));
  }
  check_all_can_join(world);
}

// A round needs every rank, so one that has ended before it leaves the others waiting for ever.
void FailurePolicy::check_all_can_join(const World& world) {
  if (!world.latest_joiner || !world.earliest_exit || world.running == 0) return;
  if (world.earliest_exit->round() > world.latest_joiner->round()) return;
  const char* again = world.earliest_exit->round() > 0 ? " again" : "";
  handlers_.on_fatal(make_refusal(fmt::format("{} exited without calling MPI_Init{}, and {} would wait for it for ever",
                                              describe(*world.earliest_exit), again, describe(*world.latest_joiner))));
}

void FailurePolicy::program_exited(const protocol::RankId& rank) {
  if (awaits_wrapper_ || running_ranks() <= 1) return;
  const Cause cause =
      make_refusal(fmt::format("the MPI program of {} ended without calling MPI_Finalize", describe(rank)));
  awaits_wrapper_ = true;
  handlers_.run_after(wrapper_exit_delay, [this, cause] {
    awaits_wrapper_ = false;
    if (running_ranks() > 1) handlers_.on_fatal(cause);
  });
}

void FailurePolicy::rank_aborted(const protocol::RankAborted& aborted) {
  const int low_byte = static_cast<std::uint8_t>(aborted.code());
  const int status = low_byte == 0 && aborted.code() != 0 ? 1 : low_byte;
  const std::string who = describe(aborted.rank());
  const Cause cause = make_failure(status, aborted.reason().empty()
                                               ? fmt::format("{} called MPI_Abort with code {}", who, aborted.code())
                                               : fmt::format("{} failed: {}", who, quote_reason(aborted.reason())));
  // Some aborts may be a symptom, and are delayed. Other MPIs abort a rank that has lost its link to another without
  // saying so. Our library raises an error if the other side dies while two worlds connect.
  const bool is_ours = aborted.rank().protocol() == protocol::RankId::RANK_WIRE;
  if (is_ours && (aborted.reason().empty() || worlds_.size() == 1)) return handlers_.on_fatal(cause);
  aborters_.emplace(aborted.rank().world(), aborted.rank().rank());
  if (pending_abort_) return;
  pending_abort_ = cause;
  handlers_.run_after(peer_exit_delay, [this] { handlers_.on_fatal(*pending_abort_); });
}

// A broken link is the cause only if the peer's node answers a probe a little later, and has reported no death by then.
void FailurePolicy::link_failed(const protocol::RankLinkFailed& failure) {
  if (broken_link_) return;
  const auto home = std::find_if(worlds_.begin(), worlds_.end(), [&](const Worlds::value_type& entry) {
    const World& world = entry.second;
    return world.latest_joiner && failure.peer_world_id() - world.id <= world.latest_joiner->round() &&
           failure.peer_rank() < world.node_of_rank.size();
  });
  const bool known = home != worlds_.end();
  const std::string peer = known ? describe(make_rank_id(home->first, failure.peer_rank()))
                                 : fmt::format("rank {} of a connected world", failure.peer_rank());
  broken_link_ = make_refusal(
      fmt::format("the link from {} to {} failed: {}", describe(failure.rank()), peer, quote_reason(failure.reason())));
  const std::uint32_t node = known ? home->second.node_of_rank[failure.peer_rank()] : nodes_.own();
  handlers_.run_after(peer_exit_delay, [this, node] {
    protocol::ToNode message;
    message.set_probe(true);
    nodes_.send(node, std::move(message));
  });
}

void FailurePolicy::probe_answered() {
  if (awaits_wrapper_) {
    handlers_.run_after(peer_exit_delay, [this] { probe_answered(); });
  } else if (broken_link_) {
    handlers_.on_fatal(*broken_link_);
  }
}

std::string FailurePolicy::describe_warning(const protocol::RankText& warning) const {
  return fmt::format("{} {}", describe(warning.rank()), quote_reason(warning.text()));
}

std::string FailurePolicy::describe_running() const {
  for (const auto& [number, world] : worlds_) {
    const auto first = std::find(world.ended.begin(), world.ended.end(), false);
    if (first == world.ended.end()) continue;
    const std::string who = describe(make_rank_id(number, static_cast<std::uint32_t>(first - world.ended.begin())));
    const std::size_t others = running_ranks() - 1;
    return others == 0 ? who + " was still running" : fmt::format("{} and {} more were still running", who, others);
  }
  return {};
}

std::string FailurePolicy::describe(const protocol::RankId& rank) const {
  const World& world = worlds_.at(rank.world());
  return describe_rank(rank.world(), rank.rank(), nodes_.name(world.node_of_rank[rank.rank()]));
}

std::size_t FailurePolicy::running_ranks() const {
  std::size_t count = 0;
  for (const auto& [number, world] : worlds_) count += world.running;
  return count;
}

}  // namespace mpid
