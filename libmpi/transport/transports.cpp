#include "libmpi/transport/transports.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/transport/dialect.hpp"
#include "libmpi/transport/self_channel.hpp"
#include "libmpi/transport/shm/remote_memory.hpp"
#include "libmpi/transport/tcp/tcp_transport.hpp"
#include "libmpi/transport/verbs/verbs_transport.hpp"

namespace mpid::transport {
namespace {

struct PublishedEndpoint {
  EndpointAddress endpoint;
  std::uint64_t dialect = 0;
};

// Where a transport stands in the user's list; past its end if it is left out.
std::size_t preference(const wire::Welcome& welcome, TransportKind kind) {
  return std::find(welcome.transports.begin(), welcome.transports.end(), kind) - welcome.transports.begin();
}

bool is_allowed(const wire::Welcome& welcome, TransportKind kind) {
  return preference(welcome, kind) < welcome.transports.size();
}

bool prefers(const wire::Welcome& welcome, TransportKind kind, TransportKind other) {
  return preference(welcome, kind) < preference(welcome, other);
}

// All ranks of a node must agree, so it depends on the node's ports and not on whether this rank can open one.
bool chooses_shm(const wire::Welcome& welcome) {
  return prefers(welcome, TransportKind::shm, TransportKind::tcp) &&
         (prefers(welcome, TransportKind::shm, TransportKind::verbs) || !VerbsTransport::choose_port(welcome).port);
}

}  // namespace

Transports::Transports(bootstrap::Launcher& launcher, Segment segment, InflowOf inflow_of)
    : launcher_(launcher),
      inflow_of_(inflow_of),
      directory_(launcher.welcome.world, static_cast<std::uint32_t>(launcher.welcome.node_of_rank.size())),
      segment_(std::move(segment)),
      mail_(segment_.doorbell(segment_.own_local_rank()).mail),
      bell_(segment_, sockets_),
      shm_(segment_, bell_, inflow_of, !launcher.welcome.crowded),
      uses_shm_(chooses_shm(launcher.welcome)) {
  launcher.on_endpoint = [this](const wire::Endpoint& endpoint) { take_endpoint(endpoint); };
  if (uses_shm_ && segment_.local_size() > 1) RemoteMemory::offer_ours(segment_);
}

Transports::~Transports() = default;

Result<std::unique_ptr<Transports>> Transports::open(bootstrap::Launcher& launcher, InflowOf inflow_of) {
  const wire::Welcome& welcome = launcher.welcome;
  Result<Segment> segment = Segment::map(launcher.segment, welcome);
  if (!segment) return segment.error();
  launcher.segment.reset();
  auto transports = std::make_unique<Transports>(launcher, std::move(*segment), inflow_of);

  const bool spans_nodes = transports->segment_.local_size() < welcome.node_of_rank.size();
  if (spans_nodes || (!transports->uses_shm_ && welcome.node_of_rank.size() > 1)) {
    if (const Result<void> started = transports->start_network(); !started) return started.error();
  }
  return transports;
}

Result<void> Transports::start_network() {
  const wire::Welcome& welcome = launcher_.welcome;
  if (prefers(welcome, TransportKind::verbs, TransportKind::tcp)) {
    if (Result<void> started = start_verbs(); !started) return started;
  }
  if (!verbs_ && !is_allowed(welcome, TransportKind::tcp)) {
    return make_error("none of the setting `transports` can reach the other {}{}: add tcp",
                      segment_.local_size() < welcome.node_of_rank.size() ? "nodes" : "ranks",
                      is_allowed(welcome, TransportKind::verbs) ? ", as this node has no RDMA device" : "");
  }
  const Result<EndpointAddress> endpoint = own_endpoint();
  if (!endpoint) return endpoint.error();
  const PublishedEndpoint published{*endpoint, dialect};
  launcher_.publish_endpoint({reinterpret_cast<const char*>(&published), sizeof published});
  return {};
}

// Having no device is no failure. Nor is one that cannot be used, as long as TCP may stand in.
Result<void> Transports::start_verbs() {
  const bool may_use_tcp = is_allowed(launcher_.welcome, TransportKind::tcp);
  VerbsTransport::Opening opening = VerbsTransport::open(launcher_, may_use_tcp);
  if (const std::optional<RdmaProblem>& problem = opening.problem) {
    if (!may_use_tcp) {
      return make_error("the setting `transports` needs RDMA, but {}; {}, or add tcp", problem->what, problem->cure);
    }
    launcher_.warn({fmt::format("uses TCP instead of RDMA: {}; {}", problem->what, problem->cure)});
  }
  if (!opening.transport) return {};
  if (Result<void> started = start_tcp(); !started) return started;
  verbs_ = std::move(opening.transport);
  tcp_->on_verbs_marker = std::bind_front(&VerbsTransport::on_marker, verbs_.get());
  return verbs_->wake_through(sockets_);
}

std::optional<LocalRank> Transports::local_rank_of(ProcessIndex process) const {
  return uses_shm_ || process == launcher_.welcome.rank ? segment_.local_rank_of(process) : std::nullopt;
}

Channel& Transports::open_channel(ProcessIndex process, Inflow& inflow) {
  if (process == launcher_.welcome.rank) return *local_channels_.emplace_back(std::make_unique<SelfChannel>(inflow));
  if (const std::optional<LocalRank> local_rank = local_rank_of(process))
    return *local_channels_.emplace_back(shm_.open_channel(*local_rank));
  Channel& tcp = tcp_->channel(process);
  return verbs_ && !directory_.is_foreign(process) ? verbs_->open_channel(process, tcp, inflow) : tcp;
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

Result<EndpointAddress> Transports::own_endpoint() {
  if (const Result<void> started = start_tcp(); !started) return started.error();
  return tcp_->own_endpoint();
}

Result<ProcessIndex> Transports::learn(const EndpointAddress& endpoint) {
  const ProcessIndex process = directory_.find_or_add(endpoint.id);
  if (!directory_.is_foreign(process)) return process;
  if (const Result<void> started = start_tcp(); !started) return started.error();
  tcp_->set_endpoint(process, endpoint);
  return process;
}

void Transports::forget_departed(FunctionRef<bool(ProcessIndex)> release) {
  if (tcp_) tcp_->forget_departed(release);
}

void Transports::take_endpoint(const wire::Endpoint& endpoint) {
  PublishedEndpoint content;
  std::memcpy(static_cast<void*>(&content), endpoint.content.data(), std::min(endpoint.content.size(), sizeof content));
  if (content.dialect != dialect) {
    launcher_.end_job(
        wire::Abort{bootstrap::ended_by_mpid_status, fmt::format("rank {} has {}", endpoint.rank, other_dialect)});
  }
  tcp_->set_endpoint(endpoint.rank, content.endpoint);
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
  bool moved = sockets_.poll();
  if (tcp_) tcp_->forget_closed();
  // The poll may have taken the event that was to wake a sleeper, be it this thread or another.
  if (verbs_) moved |= verbs_->poll_all(segment_.doorbell(segment_.own_local_rank()).state.load() != Doorbell::awake);
  return moved;
}

bool Transports::poll_others(bool shm_moved) {
  if (mail_.load(std::memory_order_relaxed) != 0) return read_mail();
  ++looks_;
  if (verbs_) return poll_with_verbs(shm_moved);
  if (shm_moved) return looks_ % 32 == 0 && poll_sockets();
  if (launcher_.welcome.crowded) return poll_sockets();
  // A neighbour's message must not wait for the kernel.
  const std::uint32_t spacing = uses_shm_ && segment_.local_size() > 1 ? 8 : 1;
  if (looks_ % spacing != 0) return false;
  return tcp_ && looks_ / spacing % 4 != 0 ? tcp_->poll_likeliest() : poll_sockets();
}

// Once all peers send over verbs, the sockets bring only new peers and bad news.
bool Transports::poll_with_verbs(bool shm_moved) {
  const bool moved = verbs_->poll();
  if (launcher_.welcome.crowded && !moved && !shm_moved) return poll_sockets();
  if (looks_ % 8 != 0) return moved;
  const bool needs_tcp = !verbs_->carries_all() || directory_.is_foreign(directory_.size() - 1);
  return ((needs_tcp || looks_ % 256 == 0) && poll_sockets()) || moved;
}

bool Transports::poll_all() {
  bool moved = shm_.poll();
  if (mail_.load() != 0) moved |= read_mail();
  if (sockets_.is_open()) moved |= poll_sockets();
  return moved;
}

bool Transports::has_work_in_flight() const { return verbs_ && verbs_->has_work_in_flight(); }

void Transports::tick(std::int64_t now_ns) {
  if (now_ns < next_tick_ns_) return;
  if (next_tick_ns_ != 0) mail_.store(1);  // a supervisor that dies rings no bell
  next_tick_ns_ = now_ns + tick_ms * millisecond_ns / 2;
  if (tcp_) tcp_->check_silence(now_ns);
}

void Transports::note_all_asleep() {
  if (tcp_) tcp_->note_all_asleep(monotonic_ns());
}

void Transports::expect_world_to_leave() {
  // Only a supervisor rings our bell when it writes. Failing this, the next tick finds the mail.
  if (!launcher_.supervised() && launcher_.socket() >= 0) std::ignore = sockets();
  if (tcp_) tcp_->expect_world_to_leave();
}

bool Transports::say_goodbye(Audience audience) { return !tcp_ || tcp_->say_goodbye(audience == Audience::all); }

bool Transports::has_left(ProcessIndex process) {
  if (!directory_.is_foreign(process) && !launcher_.released) return false;
  if (const std::optional<LocalRank> local_rank = local_rank_of(process))
    return segment_.doorbell(*local_rank).has_left.load() != 0;
  return tcp_ && tcp_->has_left(process);
}

}  // namespace mpid::transport
