#include "libmpi/p2p/losses.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <vector>

#include "libmpi/p2p/engine.hpp"

namespace mpid::p2p {
namespace {

struct Losses {
  std::vector<LostProcess> in_order;
  std::set<transport::ProcessId> ids;
  std::vector<const LossAlarm*> alarms;
};

Losses& losses() {
  static Losses& all = *new Losses;
  return all;
}

// A connection that has not been accepted yet takes a few polls to show its frames. Other processes may keep sending.
void take_last_frames() {
  constexpr int max_polls = 4096;
  constexpr int quiet_polls = 3;
  for (int polls = 0, quiet = 0; polls < max_polls && quiet < quiet_polls; ++polls)
    quiet = engine.networks->poll_all() ? 0 : quiet + 1;
}

}  // namespace

bool outlives_losses() { return engine.launcher != nullptr && engine.launcher->outlives_losses(); }

std::span<const LostProcess> lost_processes() { return losses().in_order; }

bool is_lost(transport::ProcessIndex process) {
  return outlives_losses() && losses().ids.contains(engine.networks->directory().id_of(process));
}

bool has_died_here(transport::ProcessIndex process) {
  return outlives_losses() && engine.networks->has_exited_here(process);
}

void take_loss(const wire::Loss& loss) {
  take_last_frames();
  for (const std::uint32_t rank : loss.ranks) {
    const transport::ProcessId id{loss.world, rank};
    losses().ids.insert(id);
    losses().in_order.push_back({loss.number, id});
    const std::optional<transport::ProcessIndex> process = engine.networks->directory().find(id);
    if (!process) continue;
    if (Peer* peer = engine.find_peer(*process)) peer->lose();
    engine.networks->lose(*process);
  }
  for (const LossAlarm* alarm : losses().alarms) alarm->ring_if_due();
}

void screen_transfers() {
  Matcher& matcher = engine.matcher;
  matcher.screen_receives();
  engine.for_each_peer([](Peer& peer) { peer.screen_sends(); });
  std::vector<Ref<Message>> unwanted;
  matcher.for_each_message([&](Message& message) {
    if (matcher.screen(message.envelope, Direction::out) != ErrorCode::success) unwanted.emplace_back(message);
  });
  for (const Ref<Message>& message : unwanted) message->sender->discard(*message);
}

LossAlarm::LossAlarm(std::uint64_t world) : world_(world), event_(::eventfd(0, EFD_CLOEXEC)) {
  if (!event_) fail(ErrorCode::other, "eventfd: {}", std::strerror(errno));
  losses().alarms.push_back(this);
  ring_if_due();
}

LossAlarm::~LossAlarm() { std::erase(losses().alarms, this); }

void LossAlarm::ring_if_due() const {
  const auto first = losses().ids.lower_bound({world_, 0});
  if (first != losses().ids.end() && first->world == world_) ::eventfd_write(event_.get(), 1);
}

}  // namespace mpid::p2p
