#include "libmpi/profile/profile.hpp"

#include <bit>

#include "libmpi/comm/partner.hpp"
#include "libmpi/profile/call_clock.hpp"
#include "libmpi/profile/partners.hpp"
#include "libmpi/profile/trace.hpp"
#include "libmpi/watch/call.hpp"

namespace mpid::profile {
namespace {

using watch::Call;
using watch::Operation;
using watch::own_recording;
using watch::Part;

class Profile final : public watch::Observer {
 public:
  explicit Profile(bool traces) {
    if (traces) trace_.emplace();
  }

  void begin(Call& call) override {
    call.partner.reset();
    call.waited_ns = 0;
    call.waited = p2p::waited_time.mark();
    recording::Summary& summary = own_recording->summary;
    summary.open_site = call.site;
    summary.open_partner.world = 0;
    summary.is_in_call = true;
    summary.latest_ns = call.began_ns = clock_.now_ns();
  }

  void end(Call& call) override {
    const std::int64_t now_ns = clock_.now_ns();
    const std::int64_t took_ns = now_ns - call.began_ns;
    bytes_ = 0;
    has_news_ = false;
    if (call.has_succeeded) count_data(call);
    charge_wait(call, took_ns);

    recording::Site& site = own_recording->sites.rows[call.site];
    ++site.calls;
    site.ns += call.outer == nullptr ? took_ns : 0;  // else it is part of the outer call's
    site.bytes += bytes_;
    recording::Summary& summary = own_recording->summary;
    summary.latest_ns = now_ns;
    summary.is_in_call = false;
    summary.is_finalized |= call.is_finalize;

    const Operation& operation = call.operation;
    const bool meets_others = operation.kind == Operation::Kind::collective || call.is_finalize;
    if (meets_others && call.form == coll::Form::blocking && operation.communicator)
      partners_.sample_arrival(*operation.communicator, call.is_finalize ? 0 : operation.number, call.site,
                               call.began_ns, took_ns);
    if (!trace_) return;
    const bool only_tests = call.is_probe || call.action == watch::RequestAction::test;
    trace_->add_call(call.site, call.began_ns, took_ns, bytes_, only_tests && !has_news_ && !call.status);
  }

  // The call has begun another wait, as MPI_Waitall does for each request.
  void change_partner(Call& call, p2p::Explain explain) {
    if (call.operation.kind == Operation::Kind::collective) return;  // its algorithm's partners are not to blame
    charge_wait(call, clock_.now_ns() - call.began_ns);
    needs_.list.clear();
    explain(needs_);
    const bool is_collective = !needs_.list.empty() && (needs_.list[0].context & comm::purpose_mask) ==
                                                           static_cast<p2p::Context>(comm::Purpose::collective);
    call.partner = needs_.list.empty() || is_collective || (needs_.only_one && needs_.list.size() > 1)
                       ? std::nullopt
                       : comm::partner_of(needs_.list[0]);
    needs_.only_one = false;
    own_recording->summary.open_partner = call.partner ? name_of(*call.partner) : recording::Process{};
  }

 private:
  void charge_wait(Call& call, std::int64_t took_ns) {
    const std::uint64_t waited_ns = std::min(p2p::waited_time.ns_since(call.waited), took_ns - call.waited_ns);
    if (waited_ns == 0 || call.outer != nullptr) return;
    call.waited = p2p::waited_time.mark();
    call.waited_ns += waited_ns;
    own_recording->sites.rows[call.site].waited_ns += waited_ns;
    if (call.partner) partners_.add_wait(call.site, *call.partner, waited_ns);
  }

  void count_data(Call& call) {
    call.for_each_start([&](const Operation& operation, p2p::Request* /*request*/) { count_start(call, operation); });
    if (call.status && call.operation.communicator) count_receipt(call, *call.operation.communicator, *call.status);
    call.for_each_completion([&](const p2p::Request& request) {
      has_news_ = true;
      if (request.owner && request.owner->kind() == ObjectKind::communicator)
        count_receipt(call, static_cast<const comm::Communicator&>(*request.owner), request.status);
    });
  }

  void count_start(Call& call, const Operation& operation) {
    if (operation.kind == Operation::Kind::local) return;
    if (operation.kind == Operation::Kind::access) {
      const auto bytes = static_cast<std::uint64_t>(operation.target.data.bytes());
      partners_.add_traffic(operation.window->communicator().peer(operation.target.rank), bytes);
      return count_size(bytes);
    }
    const bool has_messages =
        operation.kind == Operation::Kind::messages || operation.kind == Operation::Kind::partitioned;
    std::array<std::uint64_t, 2> by_direction{};
    for (const Part& part : operation.parts) {
      if (has_messages && !part.is_received()) count_send(call, *operation.communicator, part);
      if (part.has_memory) by_direction[static_cast<int>(part.direction)] += part.bytes() * part.blocks;
    }
    if (!has_messages && !operation.parts.empty()) count_size(std::max(by_direction[0], by_direction[1]));
  }

  void count_send(Call& call, const comm::Communicator& communicator, const Part& part) {
    const transport::ProcessIndex process = communicator.peer(part.peer);
    if (!call.partner) call.partner = process;
    partners_.add_traffic(process, part.bytes());
    count_size(part.bytes());
    if (trace_) trace_->add_send(communicator, part.peer, part.tag, part.bytes());
  }

  // The size of a message counts once, at its sender.
  void count_receipt(Call& call, const comm::Communicator& communicator, const p2p::Status& status) {
    if (status.source < 0 || status.source >= communicator.peer_count() || status.cancelled) return;
    if (!call.partner || call.status) call.partner = communicator.peer(status.source);
    if (call.is_probe) return;
    bytes_ += status.bytes;
    if (trace_) trace_->add_receipt(communicator, status.source, status.tag, status.bytes);
  }

  void count_size(std::uint64_t bytes) {
    bytes_ += bytes;
    auto& sizes = own_recording->summary.sizes;
    ++sizes[std::min<std::size_t>(std::bit_width(bytes), sizes.size() - 1)];
  }

  CallClock clock_;
  Partners partners_;
  std::optional<Trace> trace_;
  p2p::Needs needs_;
  // Of the call that is ending.
  std::uint64_t bytes_ = 0;
  bool has_news_ = false;
};

Profile* profile = nullptr;

}  // namespace

void start(bool traces) {
  profile = new Profile{traces};
  watch::add_observer(*profile);
  p2p::note_partners = [](p2p::Explain explain) {
    if (Call* call = watch::innermost_call()) profile->change_partner(*call, explain);
  };
}

}  // namespace mpid::profile
