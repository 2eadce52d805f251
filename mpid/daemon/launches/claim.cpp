#include "mpid/daemon/launches/claim.hpp"

#include <algorithm>
#include <compare>
#include <iterator>
#include <set>

#include "mpid/daemon/launches/placing.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/daemon/tree/member_starts.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

// All of a job's nodes in the order of their names. The one that took it is a branch of its own, since its part
// differs.
std::vector<Branch> branches_by_name(const protocol::Part& part) {
  const std::string& own = part.job().submit_node();
  std::vector<Branch> branches;
  for (const auto side : {std::strong_ordering::less, std::strong_ordering::equal, std::strong_ordering::greater}) {
    protocol::Tree tree =
        tree_of(part.job(), part.tree_width(), [&](const auto& name) { return name <=> own == side; });
    std::sort(tree.mutable_nodes()->begin(), tree.mutable_nodes()->end(),
              [](const auto& a, const auto& b) { return a.name() < b.name(); });
    std::ranges::move(branches_of(tree), std::back_inserter(branches));
  }
  return branches;
}

const char* needs_of(const protocol::Record& record) {
  return record.part().job().gpus_per_rank() > 0 ? "cores and GPUs" : "cores";
}

std::uint64_t free_slots_in(const ClusterView& cluster) {
  std::uint64_t free = 0;
  for (const NodeView& view : cluster) {
    if (view.is_up()) free += view.info.slots() - std::min<std::uint64_t>(view.load.slots, view.info.slots());
  }
  return free;
}

}  // namespace

protocol::Call call_with(const protocol::Record& record, protocol::Part* (protocol::Call::*kind)()) {
  protocol::Call call;
  *call.mutable_account() = record.account();
  protocol::Part& part = *(call.*kind)() = record.part();
  part.mutable_job()->clear_nodes();
  part.mutable_job()->clear_waits_for();
  return call;
}

Claim::Claim(const Node& node, protocol::Record& record, bool is_patient, Handlers handlers)
    : node_(node), record_(record), is_patient_(is_patient), handlers_(std::move(handlers)), pause_(node.loop) {
  node.claims.claims_[record.part().job().id()] = this;
  node.claims.serve_soon();
}

Claim::~Claim() {
  node_.claims.claims_.erase(record_.part().job().id());
  node_.claims.serve_soon();
}

bool Claim::take_turn(const Turn& turn) {
  if (is_concluded_ || pause_.running()) return false;
  if (!reservations_) {
    if (is_placed() && !record_.movable()) {
      queue();
      return false;
    }
    const bool is_worth_a_look = is_placed() || may_fit(turn);  // its own slots are not among the free ones
    if (is_placed()) unplace(record_, turn.cluster);
    if (!record_.movable() || !turn.is_behind || (is_worth_a_look && fits_free_slots(turn.cluster, record_)))
      return place_and_queue(turn.cluster);
    handlers_.on_waiting(needs_of(record_));
    return false;
  }
  if (!record_.movable() || turn.free_slots == 0 || fits_where_it_is(turn.cluster, record_)) return false;
  ClusterView without = turn.cluster;
  protocol::Record moved = record_;
  unplace(moved, without);
  if (!fits_free_slots(without, moved)) return false;
  record_ = std::move(moved);
  reservations_.reset();
  place_and_queue(without);
  return true;
}

bool Claim::may_fit(const Turn& turn) const {
  return CoreRequest{record_.part().job().ranks(), record_.part().cores_per_rank()}.slots() <= turn.free_slots;
}

bool Claim::place_and_queue(const ClusterView& cluster) {
  const Result<void> placed = place(node_, cluster, record_);
  if (placed) {
    is_patient_ = true;
    record_.held() ? queue() : conclude(handlers_.on_granted);
  } else if (is_patient_ && placed.error().error_number() == nodes_are_away) {
    handlers_.on_waiting("nodes: " + placed.error().message());
  } else {
    conclude([failed = handlers_.on_failed, placed] { failed(placed.error()); });
  }
  return static_cast<bool>(placed);
}

void Claim::queue() {
  const auto on_waiting = [this](const std::string& name) {
    troubled_since_.reset();
    handlers_.on_waiting(fmt::format("{} on node {}", needs_of(record_), name));
  };
  reservations_.emplace(node_.mesh, call_with(record_, &protocol::Call::mutable_reserve),
                        branches_by_name(record_.part()),
                        Reservations::Handlers{on_waiting, [this] { conclude(handlers_.on_granted); },
                                               std::bind_front(&Claim::retry_or_fail, this)});
}

// The job keeps waiting through the restart of a daemon, though it loses its places in the queues.
void Claim::retry_or_fail(const Error& why) {
  if (is_concluded_) return;
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_since_) troubled_since_ = now;
  const bool is_hopeless = record_.movable()
                               ? why.error_number() == ECANCELED
                               : is_refusal(why) || now - *troubled_since_ > node_.settings().node_timeout;
  if (is_hopeless) conclude([failed = handlers_.on_failed, why] { failed(Error{why.message()}); });
  if (!is_hopeless) pause_.start(retry_delay, [this] { node_.claims.serve_soon(); });
  reservations_.reset();
}

// From the loop, since the owner may then destroy this claim while Claims is at work.
void Claim::conclude(Callback last) {
  is_concluded_ = true;
  pause_.start(0s, std::move(last));
  node_.claims.serve_soon();
}

void Claims::serve_soon() {
  if (!claims_.empty() && !serving_.running()) serving_.start(0s, [this] { serve(); });
}

void Claims::serve() {
  if (std::ranges::all_of(claims_, [](const auto& entry) { return entry.second->is_concluded_; })) return;
  ClusterView cluster = view_of(node_);
  std::uint64_t free_slots = free_slots_in(cluster);
  const bool are_all_dedicated = std::ranges::all_of(
      cluster, [](const NodeView& view) { return view.terms.exclusive() || view.info.slots() == 0; });
  std::set<std::uint32_t> users_in_queues;
  for (const auto& [id, claim] : claims_) {
    const protocol::Record& record = claim->record_;
    const bool takes_turns = record.movable() && (are_all_dedicated || record.part().job().dedicated());
    const bool was_placed = claim->is_placed();
    if (claim->take_turn({cluster, free_slots, takes_turns && users_in_queues.contains(record.account().uid())}) ||
        claim->is_placed() != was_placed) {
      cluster = view_of(node_);
      free_slots = free_slots_in(cluster);
    }
    if (takes_turns && claim->is_placed() && !claim->is_concluded_) users_in_queues.insert(record.account().uid());
  }
}

}  // namespace mpid
