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
constexpr int max_shown_frames = 24;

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

std::string explain(const protocol::RankAborted& aborted, const std::string& who) {
  if (aborted.reason().empty()) return fmt::format("{} called MPI_Abort with code {}", who, aborted.code());
  std::string text = (aborted.is_finding() ? "check: " : who + " failed: ") + quote_reason(aborted.reason());
  for (const std::string& line : aborted.details()) text += "\n  " + quote_reason(line);
  return text;
}

}  // namespace

FailurePolicy::FailurePolicy(JobNodes& nodes, const Worlds& worlds, Handlers handlers, Losses losses)
    : nodes_(nodes), worlds_(worlds), handlers_(std::move(handlers)), losses_(std::move(losses)) {}

std::optional<Cause> FailurePolicy::death_in(const World& world, const protocol::RankEnded& ended) const {
  const std::string who = describe(ended.rank());
  const bool finalized = ended.rank().round() > 0 && !ended.in_mpi();
  if (ended.signal() != 0 && job_goes_on) return failure_of(ended, who);
  if (ended.exit_code() != 0 || ended.signal() != 0)
    return finalized ? std::nullopt : std::optional{failure_of(ended, who)};
  if (ended.in_mpi() && (running_ranks() > 0 || first_loss_))
    return make_refusal(who + " exited without calling MPI_Finalize");
  if (world.spawner && ended.rank().round() == 0 && running_ranks() > world.running)
    return make_refusal(who + " exited without calling MPI_Init, and its parent waits");
  return std::nullopt;
}

void FailurePolicy::rank_ended(const World& world, const protocol::RankEnded& ended) {
  const protocol::RankId& rank = ended.rank();
  const auto lone_abort = lone_aborts_.extract({world.number, rank.rank()});
  const std::optional<Cause> death = lone_abort ? lone_abort.mapped() : death_in(world, ended);
  unexplained_losses_.erase({world.number, rank.rank()});
  if (aborters_.contains({world.number, rank.rank()})) {
    handlers_.on_fatal(*pending_abort_);
  } else if (death && job_goes_on) {
    note_loss(with_backtrace(*death, rank));
    if (!ended.program_lives()) losses_.add(world.number, rank.rank());
  } else if (death) {
    handlers_.on_fatal(with_backtrace(*death, rank));
  } else {
    ++survivors_;
    if (job_goes_on) exits_[world.number].emplace(rank.round(), rank);
    if (ended.exit_code() != 0 || ended.signal() != 0)
      handlers_.on_late(with_backtrace(failure_of(ended, describe(rank)), rank));
  }
  backtraces_.erase({world.number, rank.rank()});
  check_all_can_join(world);
  if (world.running == 0) exits_.erase(world.number);
}

void FailurePolicy::note_loss(const Cause& cause) {
  if (!first_loss_) first_loss_ = cause;
  handlers_.on_loss(cause);
}

void FailurePolicy::stop() {
  job_goes_on = false;
  for (const auto& [rank, cause] : std::exchange(unexplained_losses_, {})) note_loss(cause);
}

void FailurePolicy::all_ranks_ended() {
  if (survivors_ == 0 && first_loss_)
    handlers_.on_late(make_failure(static_cast<int>(first_loss_->exit_status()), "no rank has survived"));
}

// A round needs every rank, so one that has ended before it leaves the others waiting for ever.
void FailurePolicy::check_all_can_join(const World& world) {
  if (!world.latest_joiner || !world.earliest_exit || world.running == 0) return;
  const std::uint32_t round = world.latest_joiner->round();
  if (world.earliest_exit->round() > round) return;
  if (!job_goes_on) return handlers_.on_fatal(failure_to_join(world, *world.earliest_exit));
  for (auto& exits = exits_[world.number]; !exits.empty() && exits.begin()->first <= round;
       exits.erase(exits.begin())) {
    --survivors_;
    note_loss(failure_to_join(world, exits.begin()->second));
    losses_.add(world.number, exits.begin()->second.rank());
  }
}

Cause FailurePolicy::failure_to_join(const World& world, const protocol::RankId& absent) const {
  const std::string exit =
      fmt::format("{} exited without calling MPI_Init{}", describe(absent), absent.round() > 0 ? " again" : "");
  return make_refusal(
      job_goes_on ? exit : fmt::format("{}, and {} would wait for it for ever", exit, describe(*world.latest_joiner)));
}

Cause FailurePolicy::early_end_of_program(const protocol::RankId& rank) const {
  return with_backtrace(
      make_refusal(fmt::format("the MPI program of {} ended without calling MPI_Finalize", describe(rank))), rank);
}

void FailurePolicy::rank_crashed(const protocol::RankCrashed& crashed) {
  const protocol::ThreadStack& stack = crashed.stack();
  std::string& text = backtraces_[{crashed.rank().world(), crashed.rank().rank()}];
  if (!text.empty()) return;  // another of its threads was first
  text = stack.failure().empty() ? "" : "\n  no backtrace: " + quote_reason(stack.failure());
  for (int index = 0; index < std::min(stack.frames_size(), max_shown_frames); ++index)
    text += "\n  " + quote_reason(stack.frames(index));
  if (stack.frames_size() > max_shown_frames) text += "\n  ...";
}

Cause FailurePolicy::with_backtrace(Cause cause, const protocol::RankId& rank) const {
  if (const auto found = backtraces_.find({rank.world(), rank.rank()}); found != backtraces_.end())
    cause.mutable_reason()->append(found->second);
  return cause;
}

// If the job goes on, the user is told when the rank ends, since only that shows the cause.
void FailurePolicy::program_exited(const protocol::RankId& rank) {
  if (job_goes_on) {
    if (!worlds_.at(rank.world()).ended[rank.rank()])
      unexplained_losses_.emplace(std::pair{rank.world(), rank.rank()}, early_end_of_program(rank));
    return losses_.add(rank.world(), rank.rank());
  }
  if (awaits_wrapper_ || running_ranks() <= 1) return;
  const Cause cause = early_end_of_program(rank);
  awaits_wrapper_ = true;
  handlers_.run_after(wrapper_exit_delay, [this, cause] {
    awaits_wrapper_ = false;
    if (running_ranks() > 1) handlers_.on_fatal(cause);
  });
}

void FailurePolicy::rank_aborted(const protocol::RankAborted& aborted) {
  const int low_byte = static_cast<std::uint8_t>(aborted.code());
  const int status = low_byte == 0 && aborted.code() != 0 ? 1 : low_byte;
  const Cause cause = make_failure(status, explain(aborted, describe(aborted.rank())));
  if (aborted.alone()) {
    lone_aborts_[{aborted.rank().world(), aborted.rank().rank()}] = cause;
    return;
  }
  // Some aborts may be a symptom, and are delayed. Other MPIs abort a rank that has lost its link to another without
  // saying so. Our library raises an error if the other side dies while two worlds connect, or on the news of a loss.
  const bool is_ours = aborted.rank().protocol() == protocol::RankId::RANK_WIRE;
  if (is_ours && unexplained_losses_.empty() && (aborted.reason().empty() || worlds_.size() == 1))
    return handlers_.on_fatal(cause);
  aborters_.emplace(aborted.rank().world(), aborted.rank().rank());
  if (pending_abort_) return;
  pending_abort_ = cause;
  handlers_.run_after(peer_exit_delay, [this] { handlers_.on_fatal(*pending_abort_); });
}

// A broken link is the cause only if the peer's node answers a probe a little later, and has reported no death by then.
void FailurePolicy::link_failed(const protocol::RankLinkFailed& failure) {
  if ((!job_goes_on && !broken_links_.empty()) || losses_.contains(failure.peer_world_id(), failure.peer_rank()))
    return;
  const auto home = std::find_if(worlds_.begin(), worlds_.end(), [&](const Worlds::value_type& entry) {
    const World& world = entry.second;
    return world.latest_joiner && failure.peer_world_id() - world.id <= world.latest_joiner->round() &&
           failure.peer_rank() < world.node_of_rank.size();
  });
  const bool known = home != worlds_.end();
  const std::string peer = known ? describe(make_rank_id(home->first, failure.peer_rank()))
                                 : fmt::format("rank {} of a connected world", failure.peer_rank());
  const BrokenLink link{
      make_refusal(fmt::format("the link from {} to {} failed: {}", describe(failure.rank()), peer,
                               quote_reason(failure.reason()))),
      known ? home->second.node_of_rank[failure.peer_rank()] : nodes_.own(),
      {{failure.peer_world_id(), failure.peer_rank()}, {worlds_.at(failure.rank().world()).id, failure.rank().rank()}}};
  broken_links_.push_back(link);
  handlers_.run_after(peer_exit_delay, [this, node = link.node] {
    protocol::ToNode message;
    message.set_probe(true);
    nodes_.send(node, std::move(message));
  });
}

void FailurePolicy::probe_answered(std::uint32_t node) {
  if (awaits_wrapper_) return handlers_.run_after(peer_exit_delay, [this, node] { probe_answered(node); });
  const auto link = std::ranges::find(broken_links_, node, &BrokenLink::node);
  if (link == broken_links_.end()) return;
  const auto is_lost = [this](const auto& end) { return losses_.contains(end.first, end.second); };
  std::ranges::any_of(link->ends, is_lost) ? void(broken_links_.erase(link)) : handlers_.on_fatal(link->cause);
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
