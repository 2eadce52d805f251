#include "libmpi/recovery/agreement.hpp"

#include <algorithm>
#include <map>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::recovery {
namespace {

constexpr int flag_bits = 32;

// What a communicator keeps for its agreements: a twin of all its members, which no revocation reaches.
struct Agreements final : Object {
  explicit Agreements(const comm::Communicator& communicator) : Object(ObjectKind::request) {
    Ref<comm::Group> members = communicator.group();
    if (communicator.is_inter()) {
      members = communicator.is_first_group() ? comm::group_union(communicator.group(), communicator.peers())
                                              : comm::group_union(communicator.peers(), communicator.group());
    }
    twin = make_ref<comm::Communicator>(comm::mix_text(communicator.context({}), "agreements"), members);
    twin->is_brittle = true;
  }

  static Agreements& of(comm::Communicator& communicator) {
    if (!communicator.agreements) communicator.agreements = make_ref<Agreements>(communicator);
    return static_cast<Agreements&>(*communicator.agreements);
  }

  Ref<comm::Communicator> twin;
  std::uint64_t count = 0;
};

std::vector<wire::Proposal::Run> runs_of(const comm::Group& group) {
  std::vector<wire::Proposal::Run> runs;
  for (int rank = 0; rank < group.size(); ++rank) {
    const transport::ProcessId id = p2p::id_of(group.process(rank));
    if (runs.empty() || runs.back().world != id.world || runs.back().first + runs.back().count != id.rank)
      runs.push_back({id.world, static_cast<std::uint32_t>(id.rank)});
    ++runs.back().count;
  }
  return runs;
}

// Each group of an inter-communicator has one half of the bits, and gets the other's.
class Agreement final : public p2p::Request, p2p::Task {
 public:
  Agreement(comm::Communicator& communicator, int* flag)
      : communicator_(communicator),
        agreements_(Agreements::of(communicator)),
        id_(comm::mix(agreements_.twin->context({}), ++agreements_.count)),
        acknowledged_(communicator.trouble ? static_cast<std::uint32_t>(communicator.trouble->acknowledged) : 0),
        flag_(flag) {
    owner = Ref<Object>{communicator};
    const int own_shift = communicator.is_inter() && !communicator.is_first_group() ? flag_bits : 0;
    peers_shift_ = communicator.is_inter() ? flag_bits - own_shift : 0;
    const std::uint32_t cleared = flag != nullptr ? ~static_cast<std::uint32_t>(*flag) : 0;
    conjunction_ = {.own_bits = ~(std::uint64_t{cleared} << own_shift), .confirms = p2p::outlives_losses()};
  }

  void reach() {
    try {
      if (!comm::has_failed_member(communicator_)) {
        coll::conjoin(*agreements_.twin, conjunction_);
        return conclude({.bits = conjunction_.all_bits});
      }
    } catch (const MpiError& error) {
      if (!is_interruption(error.code)) throw;
    }
    turn_to_lead();
    wait();
  }

  void begin() {
    if (comm::has_failed_member(communicator_)) return turn_to_lead();
    among_members_ = coll::start_conjoin(*agreements_.twin, conjunction_);
    among_members_->done() ? run() : void(among_members_->watcher = this);
  }

  Ref<comm::Communicator> make_child() {
    const p2p::Context context = comm::mix(id_, 0);
    child_ = communicator_.is_inter()
                 ? make_ref<comm::Communicator>(context, communicator_.group(), communicator_.peers())
                 : make_ref<comm::Communicator>(context, communicator_.group());
    child_->descends_from_world = communicator_.descends_from_world;
    child_->error_handler = communicator_.error_handler;
    return child_;
  }

  void explain(p2p::Needs& needs) const override {
    if (among_members_) among_members_->explain(needs);
  }

  void conclude(const wire::Decision& decision) {
    std::size_t failed = 0;
    if (communicator_.trouble) {
      failed = std::ranges::count_if(communicator_.trouble->failed,
                                     [&](const auto& each) { return each.loss <= decision.last_loss; });
    }
    if (flag_ != nullptr) *flag_ = static_cast<int>(decision.bits >> peers_shift_);
    if (child_) child_->leave_out(*failed_members(communicator_, failed));
    !child_&& failed > decision.acknowledged ? interrupt(ErrorCode::proc_failed) : complete();
  }

  static std::map<std::uint64_t, Agreement*>& before_lead() {
    static auto& by_id = *new std::map<std::uint64_t, Agreement*>;
    return by_id;
  }

 private:
  void run() override {
    const bool is_reached = std::exchange(among_members_, {})->status.error == ErrorCode::success;
    is_reached ? conclude({.bits = conjunction_.all_bits}) : turn_to_lead();
  }

  void turn_to_lead() {
    const bool has_all_bits = conjunction_.has_all_bits;
    before_lead()[id_] = this;
    p2p::engine.launcher->propose({id_, runs_of(agreements_.twin->group()),
                                   has_all_bits ? conjunction_.all_bits : conjunction_.own_bits, has_all_bits,
                                   acknowledged_});
  }

  comm::Communicator& communicator_;
  Agreements& agreements_;
  std::uint64_t id_;
  std::uint32_t acknowledged_;
  int* flag_;
  int peers_shift_ = 0;
  coll::Conjunction conjunction_;
  Ref<p2p::Request> among_members_;
  Ref<comm::Communicator> child_;
};

}  // namespace

void agree(comm::Communicator& communicator, int& flag) {
  Agreement agreement{communicator, &flag};
  agreement.reach();
  agreement.throw_if_failed();
}

Ref<p2p::Request> start_agreement(comm::Communicator& communicator, int& flag) {
  const Ref<Agreement> agreement = make_ref<Agreement>(communicator, &flag);
  agreement->begin();
  return agreement;
}

// It first reads its news, so that a failure which it could know of is left out.
Shrinking start_shrinking(comm::Communicator& communicator) {
  p2p::progress();
  const Ref<Agreement> agreement = make_ref<Agreement>(communicator, nullptr);
  const Ref<comm::Communicator> child = agreement->make_child();
  agreement->begin();
  return {child, agreement};
}

Ref<comm::Group> failed_members(const comm::Communicator& communicator, std::size_t most) {
  std::vector<transport::ProcessIndex> members;
  for (std::size_t index = 0; communicator.trouble && index < std::min(most, communicator.trouble->failed.size());
       ++index)
    members.push_back(communicator.trouble->failed[index].process);
  return comm::make_group(std::move(members));
}

std::size_t acknowledge_failures(comm::Communicator& communicator, std::size_t count) {
  comm::Trouble* trouble = communicator.trouble.get();
  if (trouble == nullptr) return 0;
  count = std::min(count, trouble->failed.size());
  if (count > trouble->acknowledged) {
    trouble->acknowledged = count;
    p2p::engine.matcher.screen_receives();
  }
  return trouble->acknowledged;
}

void take_decision(const wire::Decision& decision) {
  if (const auto waiting = Agreement::before_lead().extract(decision.id)) waiting.mapped()->conclude(decision);
}

}  // namespace mpid::recovery
