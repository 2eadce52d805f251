#include "libmpi/transport/transports.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "libmpi/support/clock.hpp"
#include "libmpi/transport/self_channel.hpp"
#include "libmpi/transport/shm/remote_memory.hpp"
#include "libmpi/transport/tcp/tcp_transport.hpp"

namespace mpid {
namespace {

// Where a transport stands in the user's list; past its end if it is left out.
std::size_t preference(const wire::Welcome& place, TransportKind kind) {
  return std::find(place.transports.begin(), place.transports.end(), kind) - place.transports.begin();
}

bool is_allowed(const wire::Welcome& place, TransportKind kind) {
  return preference(place, kind) < place.transports.size();
}

}  // namespace

Transports::Transports(Launcher& launcher, Segment segment, InflowOf inflow_of)
    : launcher_(launcher),
      inflow_of_(inflow_of),
      directory_(launcher.place.world, static_cast<std::uint32_t>(launcher.place.node_of_rank.size())),
      segment_(std::move(segment)),
      mail_(segment_.doorbell(segment_.own_seat()).mail),
      bell_(segment_, sockets_),
      shm_(segment_, bell_, inflow_of, !launcher.place.crowded),
      uses_shm_(preference(launcher.place, TransportKind::shm) < preference(launcher.place, TransportKind::tcp)) {
  launcher.on_card = [this](const wire::Card& card) { take_card(card); };
  if (uses_shm_ && segment_.seats() > 1) RemoteMemory::offer_ours(segment_);
}

Transports::~Transports() = default;

Result<std::unique_ptr<Transports>> Transports::open(Launcher& launcher, InflowOf inflow_of) {
  const wire::Welcome& place = launcher.place;
  Result<Segment> segment = Segment::map(launcher.segment, place);
  if (!segment) return segment.error();
  launcher.segment.reset();
  auto transports = std::make_unique<Transports>(launcher, std::move(*segment), inflow_of);

  const bool spans_nodes = transports->segment_.seats() < place.node_of_rank.size();
  if (spans_nodes || (!transports->uses_shm_ && place.node_of_rank.size() > 1)) {
    if (!is_allowed(place, TransportKind::tcp)) {
      return make_error("none of the setting `transports` can reach {}: add tcp",
                        spans_nodes ? "the other nodes" : "the other ranks");
    }
    const Result<Card> card = transports->own_card();
    if (!card) return card.error();
    launcher.publish_card({reinterpret_cast<const char*>(&*card), sizeof(Card)});
  }
  return transports;
}

std::optional<Seat> Transports::seat_of(ProcessIndex process) const {
  return uses_shm_ || process == launcher_.place.rank ? segment_.seat_of(process) : std::nullopt;
}

Channel& Transports::open_channel(ProcessIndex process, Inflow& inflow) {
  if (process == launcher_.place.rank) return *local_channels_.emplace_back(std::make_unique<SelfChannel>(inflow));
  if (const std::optional<Seat> seat = seat_of(process)) return *local_channels_.emplace_back(shm_.open_channel(*seat));
  return tcp_->channel(process);
}

Result<SocketSet*> Transports::sockets() {
  if (sockets_.is_open()) return &sockets_;
  Result<void> opened = sockets_.open();
  if (opened) opened = bell_.move_to_sockets();
  if (opened && launcher_.socket() >= 0) opened = sockets_.add(launcher_.socket(), EPOLLIN, *this);
  if (!opened) return opened.error();
  return &sockets_;
}

Result<void> Transports::start_tcp() {
  if (tcp_) return {};
  if (const Result<SocketSet*> opened = sockets(); !opened) return opened.error();
  auto tcp = std::make_unique<TcpTransport>(launcher_, directory_, sockets_, inflow_of_);
  if (const Result<void> listening = tcp->listen(); !listening) return listening.error();
  tcp_ = std::move(tcp);
  return {};
}

Result<Card> Transports::own_card() {
  if (const Result<void> started = start_tcp(); !started) return started.error();
  return tcp_->own_card();
}

Result<ProcessIndex> Transports::learn(const Card& card) {
  const ProcessIndex process = directory_.find_or_add(card.id);
  if (!directory_.is_foreign(process)) return process;
  if (const Result<void> started = start_tcp(); !started) return started.error();
  tcp_->set_card(process, card);
  return process;
}

void Transports::forget_departed(FunctionRef<bool(ProcessIndex)> release) {
  if (tcp_) tcp_->forget_departed(release);
}

void Transports::take_card(const wire::Card& card) {
  Card content;
  std::memcpy(static_cast<void*>(&content), card.content.data(), std::min(card.content.size(), sizeof content));
  tcp_->set_card(card.rank, content);
}

bool Transports::read_mail() {
  mail_.store(0);
  const int socket = launcher_.socket();
  if (socket < 0) return false;
  launcher_.read_mail();
  if (launcher_.socket() < 0 && sockets_.is_open()) sockets_.remove(socket);
  return false;  // or each tick and survey would set a sleeping rank spinning
}

bool Transports::on_ready(std::uint32_t /*events*/) { return read_mail(); }

bool Transports::poll_sockets() {
  const bool moved = sockets_.poll();
  if (tcp_) tcp_->forget_closed();
  return moved;
}

bool Transports::poll_others(bool shm_moved) {
  if (mail_.load(std::memory_order_relaxed) != 0) return read_mail();
  ++looks_;
  if (shm_moved) return looks_ % 32 == 0 && poll_sockets();
  if (launcher_.place.crowded) return poll_sockets();
  const std::uint32_t spacing =
      uses_shm_ && segment_.seats() > 1 ? 8 : 1;  // a neighbour's message must not wait for the kernel
  if (looks_ % spacing != 0) return false;
  return tcp_ && looks_ / spacing % 4 != 0 ? tcp_->poll_likeliest() : poll_sockets();
}

bool Transports::poll_all() {
  bool moved = shm_.poll();
  if (mail_.load() != 0) moved |= read_mail();
  if (sockets_.is_open()) moved |= poll_sockets();
  return moved;
}

void Transports::tick(std::int64_t now_ns) {
  if (now_ns < next_tick_ns_) return;
  if (next_tick_ns_ != 0) mail_.store(1);  // a supervisor that dies rings no bell
  next_tick_ns_ = now_ns + tick_ms * millisecond_ns / 2;
  if (tcp_) tcp_->check_silence(now_ns);
}

void Transports::expect_world_to_leave() {
  // Only a supervisor rings our bell when it writes. Failing this, the next tick finds the mail.
  if (!launcher_.supervised() && launcher_.socket() >= 0) std::ignore = sockets();
  if (tcp_) tcp_->expect_world_to_leave();
}

bool Transports::say_goodbye() { return !tcp_ || tcp_->say_goodbye(); }

}  // namespace mpid
