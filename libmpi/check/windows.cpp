#include "libmpi/check/windows.hpp"

#include "libmpi/p2p/processes.hpp"

namespace mpid::check {
namespace {

using watch::Call;
using watch::Operation;
using watch::Part;
using watch::Synchronization;
using Effect = watch::Target::Effect;

constexpr std::size_t max_runs_of_access = 1024;
constexpr std::size_t max_runs_of_epoch = 1 << 14;
constexpr std::size_t max_claims_of_target = 4096;

p2p::Context context_of(const rma::Window& window) { return window.communicator().context(comm::Purpose::one_sided); }

bool conflict(Effect one, Effect other) {
  const auto [lower, higher] = std::minmax(one, other);
  return lower == Effect::write || higher == Effect::write || (lower == Effect::read && higher == Effect::update);
}

void compare_types(const Call& call) {
  const Part& target = call.operation.target.data;
  for (const Part& part : call.operation.parts) {
    const Part& sent = part.is_received() ? target : part;
    const Part& received = part.is_received() ? part : target;
    if (sent.bytes() > received.bytes() || starts_with(received, signature_of(sent))) continue;
    report("the origin and the target of an access have different types",
           {mention(call.site,
                    describe_data(part) + " at the origin, and" + describe_data(target).substr(3) + " at the target")});
  }
}

}  // namespace

Windows::Window* Windows::find(const Call& call) {
  const auto found = call.operation.window ? windows_.find(context_of(*call.operation.window)) : windows_.end();
  return found == windows_.end() ? nullptr : &found->second;
}

void Windows::begin(const Call& call) {
  Window* window = find(call);
  if (window == nullptr) return;
  if (call.operation.window->size > 0 && is_in_dead_frame(call.operation.window->base, call)) {
    report("the memory of a window was a variable of a function that has returned",
           {mention(window->site, ""), mention(call.site, " uses it")});
  }
  const bool opens_epoch =
      call.synchronization == Synchronization::lock || call.synchronization == Synchronization::start;
  if (const std::optional<watch::SiteIndex> access = window->fenced_access;
      access && (opens_epoch || call.completes_nothing)) {
    report(opens_epoch ? "an epoch is opened before a fence has completed the last one"
                       : "a fence asserts MPI_MODE_NOPRECEDE, and has an access to complete",
           {mention(*access, ""), mention(call.site, "")});
  }
  if (call.synchronization == Synchronization::fence || call.synchronization == Synchronization::complete)
    labels_.await_sent();
}

void Windows::end(const Call& call) {
  if (call.synchronization == Synchronization::create && call.has_succeeded)
    windows_[context_of(static_cast<const rma::Window&>(*call.new_objects.at(0)))].site = call.site;
  Window* window = find(call);
  if (window == nullptr) return;
  if (call.operation.kind == Operation::Kind::access && call.has_succeeded) add_access(call, *window);
  switch (call.synchronization) {
    case Synchronization::fence:
      labels_.take_arrived();
      complete(call, *window);
      window->epoch = Epoch::fenced;
      window->fenced_access.reset();
      ++window->fences;
      // The labels of the epoch that has just ended may still be on their way.
      std::erase_if(window->incoming, [&](const auto& each) { return each.first + 1 < window->fences; });
      break;
    case Synchronization::start:
    case Synchronization::lock:
      if (call.has_succeeded)
        window->epoch = call.synchronization == Synchronization::start ? Epoch::started : Epoch::locked;
      break;
    case Synchronization::wait:
      labels_.take_arrived();
      if (!call.operation.window->is_posted()) window->incoming.erase(0);
      break;
    case Synchronization::complete:
    case Synchronization::flush:
      complete(call, *window);
      break;
    case Synchronization::free:
      if (call.has_succeeded) windows_.erase(context_of(*call.operation.window));
      break;
    default:
      break;
  }
}

void Windows::add_access(const Call& call, Window& window) {
  compare_types(call);
  if (window.epoch == Epoch::fenced) window.fenced_access = call.site;
  rma::Window& real = *call.operation.window;
  const comm::Communicator& communicator = real.communicator();
  const watch::Target& target = call.operation.target;
  const bool has_request = call.form != coll::Form::blocking;
  if (Buffers::Claims& claims = window.claims[target.rank]; !has_request && claims.size() < max_claims_of_target) {
    Buffers::Claims added = buffers_.claim(call, call.operation, /*is_pending=*/true);
    // A buffer that is fetched into at once can be watched like one that is sent.
    if (std::ranges::any_of(added, &Buffers::Claim::is_received) && p2p::welcome().progress != Progress::off &&
        real.await_fetches(target.rank)) {
      for (Buffers::Claim& claim : added) claim.seal();
    }
    claims.splice(claims.end(), added);
  }
  // A request may complete a read, and an access may use less than its target.
  const bool is_whole =
      std::ranges::all_of(call.operation.parts, [&](const Part& part) { return part.bytes() >= target.data.bytes(); });
  if (!is_whole || (has_request && target.effect != Effect::write) || communicator.spans_worlds()) return;
  if (window.epoch != Epoch::locked && ++window.labelled > max_runs_of_epoch) return;
  const Count offset = target.displacement * real.memory()[target.rank].displacement_unit;
  Label label{.kind = Label::Kind::access,
              .context = context_of(real),
              .number = window.epoch == Epoch::fenced ? window.fences : 0,
              .call = mention(call.site, fmt::format("{} at displacement {} of {}", describe_data(target.data),
                                                     target.displacement, describe_rank(communicator, target.rank))),
              .effect = target.effect,
              .ranges = runs_of(target.data, offset, max_runs_of_access)};
  window.epoch == Epoch::locked ? add(window.outgoing[target.rank], label)
                                : labels_.send(communicator.peer(target.rank), std::move(label));
}

void Windows::take(const Label& access) {
  if (const auto window = windows_.find(access.context); window != windows_.end())
    add(window->second.incoming[access.number], access);
}

void Windows::add(Accesses& accesses, const Label& access) {
  for (const Range& range : access.ranges) {
    accesses.for_each_overlap(range, [&](const std::shared_ptr<const Label>& other) {
      if (conflict(access.effect, other->effect))
        report("two accesses to a window conflict: they overlap within one epoch, and one of them writes",
               {other->call, access.call});
    });
  }
  if (accesses.size() > max_runs_of_epoch) return;
  const auto kept = std::make_shared<const Label>(Label{.call = access.call, .effect = access.effect});
  for (const Range& range : access.ranges) accesses.add(range, kept);
}

void Windows::complete(const Call& call, Window& window) {
  const auto is_completed = [&](const auto& entry) {
    return call.synchronized_rank.value_or(entry.first) == entry.first;
  };
  for (const auto& entry : window.claims) {
    if (!is_completed(entry) || !call.has_succeeded) continue;
    for (const Buffers::Claim& claim : entry.second) claim.verify(call);
  }
  window.labelled = 0;
  std::erase_if(window.claims, is_completed);
  std::erase_if(window.outgoing, is_completed);
}

}  // namespace mpid::check
