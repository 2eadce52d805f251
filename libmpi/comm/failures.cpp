#include "libmpi/comm/failures.hpp"

#include <algorithm>
#include <unordered_map>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::comm {
namespace {

struct Interrupted {
  bool is_revoked = false;
  std::optional<CollectiveNumbers> first_broken;
};

struct Known {
  std::unordered_map<p2p::Context, Interrupted> interrupted;  // the communicator may be made later
  std::unordered_map<p2p::Context, Communicator*> communicators;
  std::int64_t latest_due_ns = 0;
};

Known& known() {
  static Known& all = *new Known;
  return all;
}

p2p::Context base_of(const Communicator& communicator) { return communicator.context(Purpose::point_to_point); }

Trouble& trouble_of(Communicator& communicator) {
  if (!communicator.trouble) communicator.trouble = std::make_unique<Trouble>();
  return *communicator.trouble;
}

bool is_at_or_after(std::uint32_t number, std::uint32_t first) {
  return (number - first) % (1U << collective_number_bits) < 1U << (collective_number_bits - 1);
}

bool has_given_up(const Communicator& communicator) {
  return has_failed_member(communicator) && (communicator.is_brittle || communicator.trouble->due_ns == 0);
}

void catch_up_all() {
  has_trouble = true;
  Communicator::for_each([](Communicator& each) { catch_up(each); });
}

void spread(const wire::Interruption& interruption) {
  take_interruption(interruption);
  p2p::engine.launcher->on_news({wire::Kind::interruption, wire::encode_fields(interruption)});
  p2p::engine.launcher->announce(interruption);
}

}  // namespace

void catch_up(Communicator& communicator) {
  if (const auto found = known().interrupted.find(base_of(communicator)); found != known().interrupted.end()) {
    trouble_of(communicator).is_revoked = found->second.is_revoked;
    communicator.trouble->first_broken = found->second.first_broken;
  }
  const std::span<const p2p::LostProcess> lost = p2p::lost_processes();
  for (const p2p::LostProcess& each : lost.subspan(communicator.trouble ? communicator.trouble->losses_seen : 0)) {
    const std::optional<transport::ProcessIndex> process = p2p::find_process(each.id);
    if (!process || !(communicator.group().contains(*process) || communicator.peers().contains(*process))) continue;
    Trouble& trouble = trouble_of(communicator);
    if (trouble.failed.empty()) known().latest_due_ns = trouble.due_ns = monotonic_ns() + tuning.recovery.patience_ns;
    trouble.failed.push_back({*process, each.loss});
  }
  if (communicator.trouble) communicator.trouble->losses_seen = lost.size();
  known().communicators[base_of(communicator)] = &communicator;
}

void forget(const Communicator& communicator) {
  const auto found = known().communicators.find(base_of(communicator));
  if (found != known().communicators.end() && found->second == &communicator) known().communicators.erase(found);
}

const Communicator* find_by_context(p2p::Context context) {
  const auto found = known().communicators.find(context & ~purpose_mask);
  return found != known().communicators.end() ? found->second : nullptr;
}

bool is_known_as_revoked(p2p::Context context) {
  const auto found = known().interrupted.find(context & ~purpose_mask);
  return found != known().interrupted.end() && found->second.is_revoked;
}

void take_losses() { catch_up_all(); }

void take_interruption(const wire::Interruption& interruption) {
  Interrupted& state = known().interrupted[interruption.context];
  state.is_revoked |= interruption.first_broken.empty();
  if (CollectiveNumbers first{}; interruption.first_broken.size() == first.size()) {
    std::ranges::copy(interruption.first_broken, first.begin());
    for (std::size_t form = 0; state.first_broken && form < first.size(); ++form) {
      if (is_at_or_after(first[form], (*state.first_broken)[form])) first[form] = (*state.first_broken)[form];
    }
    state.first_broken = first;
  }
  catch_up_all();
}

bool may_yet_give_up() { return known().latest_due_ns != 0; }

bool give_up_overdue(std::int64_t now_ns) {
  if (!may_yet_give_up()) return false;
  bool has_any = false;
  Communicator::for_each([&](Communicator& each) {
    if (!each.trouble || each.trouble->due_ns == 0 || now_ns < each.trouble->due_ns) return;
    each.trouble->due_ns = 0;
    has_any = true;
  });
  if (now_ns >= known().latest_due_ns) known().latest_due_ns = 0;
  return has_any;
}

// The lead tells all ranks of the job, also if this one dies. A process of another world may be of another job.
void revoke(const Communicator& communicator) {
  if (communicator.trouble && communicator.trouble->is_revoked) return;
  spread({base_of(communicator)});
  const auto tell_the_rest = [&](const Group& group) {
    if (!group.spans_worlds() && p2p::engine.launcher->supervised()) return;
    for (const transport::ProcessIndex process : group.members()) {
      if (process >= p2p::world_size() || !p2p::engine.launcher->supervised())
        p2p::engine.peer(process).announce_revocation(base_of(communicator));
    }
  };
  tell_the_rest(communicator.group());
  if (communicator.is_inter()) tell_the_rest(communicator.peers());
}

void break_collectives(const Communicator& communicator, const CollectiveNumbers& first) {
  const Trouble* trouble = communicator.trouble.get();
  bool is_news = trouble == nullptr || !trouble->first_broken;
  for (std::size_t form = 0; !is_news && form < first.size(); ++form)
    is_news = !is_at_or_after(first[form], (*trouble->first_broken)[form]);
  if (!is_news || (trouble != nullptr && trouble->is_revoked) || has_given_up(communicator)) return;
  spread({base_of(communicator), {first.begin(), first.end()}});
}

bool is_revoked(const Communicator& communicator) {
  return (communicator.trouble && communicator.trouble->is_revoked) ||
         (communicator.governor != nullptr && is_revoked(*communicator.governor));
}

void require_unrevoked(const Communicator& communicator) {
  if (has_trouble && is_revoked(communicator)) fail(ErrorCode::revoked, "it can only be shrunk, agreed on or freed");
}

// One group of an inter-communicator must not wait for a rank that the other group's failure has stopped.
ErrorCode verdict_on_collective(const Communicator& communicator, int form, std::uint32_t number) {
  if (is_revoked(communicator)) return ErrorCode::revoked;
  const Trouble* trouble = communicator.trouble.get();
  const Communicator* governor = communicator.governor;
  const bool is_broken =
      trouble != nullptr && trouble->first_broken && is_at_or_after(number, (*trouble->first_broken)[form]);
  const bool follows_inter = governor != nullptr && governor->is_inter() && has_given_up(*governor);
  return is_broken || has_given_up(communicator) || follows_inter ? ErrorCode::proc_failed : ErrorCode::success;
}

ErrorCode verdict_on_source(const Communicator& communicator, const Group& group, int rank) {
  if (!has_failed_member(communicator)) return ErrorCode::success;
  if (rank != p2p::any_source)
    return rank < group.size() && p2p::is_lost(group.process(rank)) ? ErrorCode::proc_failed : ErrorCode::success;
  const Trouble& trouble = *communicator.trouble;
  const auto may_have_sent = [&](const Trouble::Member& member) { return group.contains(member.process); };
  return std::ranges::any_of(std::span{trouble.failed}.subspan(trouble.acknowledged), may_have_sent)
             ? ErrorCode::proc_failed_pending
             : ErrorCode::success;
}

}  // namespace mpid::comm
