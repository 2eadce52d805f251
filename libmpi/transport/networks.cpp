#include "libmpi/transport/networks.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/dialect.hpp"
#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/preferences.hpp"
#include "libmpi/transport/shm/bridges.hpp"
#include "libmpi/transport/tcp/tcp_network.hpp"

namespace mpid::transport {
namespace {

struct PublishedEndpoint {
  EndpointAddress endpoint;
  std::uint64_t dialect = 0;
};

}  // namespace

Networks::Networks(bootstrap::Launcher& launcher, Segment segment, SinkOf sink_of)
    : launcher_(launcher),
      sink_of_(sink_of),
      directory_(launcher.welcome.world, static_cast<std::uint32_t>(launcher.welcome.node_of_rank.size())),
      segment_(std::move(segment)),
      mail_(segment_.own_doorbell().mail),
      bell_(segment_, sockets_),
      shm_(segment_, bell_, sink_of,
           {.carries_frames = prefers_shm(launcher.welcome), .uses_pair_rings = !launcher.welcome.crowded}),
      self_(own_process(), sink_of),
      has_shm_peers_(shm_.reaches(own_process()) && segment_.local_size() > 1) {
  launcher.on_endpoint = [this](const wire::Endpoint& endpoint) { take_endpoint(endpoint); };
}

Networks::~Networks() = default;

Result<std::unique_ptr<Networks>> Networks::open(bootstrap::Launcher& launcher, SinkOf sink_of) {
  Result<Segment> segment = Segment::map(launcher.segment, launcher.welcome);
  if (!segment) return segment.error();
  launcher.segment.reset();
  auto networks = std::make_unique<Networks>(launcher, std::move(*segment), sink_of);
  if (const Result<void> reached = networks->reach_own_world(); !reached) return reached.error();
  return networks;
}

Result<void> Networks::reach_own_world() {
  const wire::Welcome& welcome = launcher_.welcome;
  const std::size_t world_size = welcome.node_of_rank.size();
  if (world_size == (has_shm_peers_ ? segment_.local_size() : 1)) return {};

  if (Result<void> started = look_for_fabric(); !started) return started;
  if (!fabric_ && !is_allowed(welcome, TransportKind::tcp)) {
    return make_error("none of the setting `transports` can reach the other {}{}: add tcp{}",
                      segment_.local_size() < world_size ? "nodes" : "ranks",
                      preferred_fabrics(welcome).empty() ? "" : ", as this node has no RDMA device",
                      is_allowed(welcome, TransportKind::ofi) ? ", or name a provider in ofi_provider" : "");
  }
  const Result<EndpointAddress> endpoint = own_endpoint();
  if (!endpoint) return endpoint.error();
  const PublishedEndpoint published{*endpoint, dialect};
  launcher_.publish_endpoint({reinterpret_cast<const char*>(&published), sizeof published});
  return {};
}

Result<void> Networks::look_for_fabric() {
  if (std::exchange(has_looked_for_fabric_, true)) return {};
  for (const FabricType& type : preferred_fabrics(launcher_.welcome)) {
    if (Result<void> started = start_fabric(type); !started || fabric_) return started;
  }
  return {};
}

// A node without a device is no failure. Nor is a device that cannot be used, as long as TCP is allowed, or
// a later fabric drives it: verbs sees EFA's devices too.
Result<void> Networks::start_fabric(const FabricType& type) {
  const bool may_use_tcp = is_allowed(launcher_.welcome, TransportKind::tcp);
  const auto has_left = [this](ProcessIndex process) { return tcp_->has_left(process); };
  FabricType::Opening opening = type.open({launcher_, directory_, sink_of_, has_left, may_use_tcp});
  if (const std::optional<RdmaProblem>& problem = opening.problem;
      problem && !has_later_fabric(launcher_.welcome, type.kind)) {
    if (!may_use_tcp) {
      return make_error("the setting `transports` needs RDMA, but {}; {}, or add tcp", problem->what, problem->cure);
    }
    launcher_.warn({fmt::format("uses TCP instead of RDMA: {}; {}", problem->what, problem->cure)});
  }
  if (!opening.fabric) return {};
  if (Result<void> started = start_tcp(); !started) return started;
  fabric_ = std::move(opening.fabric);
  all_.insert(all_.end() - 1, fabric_.get());
  tcp_->on_handshake = [this, kind = type.kind, may_use_tcp](ProcessIndex process, const FrameHeader& marker) {
    if (fabric_of(marker) == kind) return fabric_->on_handshake(process, marker);
    if (may_use_tcp || directory_.is_foreign(process)) return;
    launcher_.end_job(wire::LinkFailed{launcher_.welcome.world, process,
                                       "one uses verbs and the other libfabric; add tcp to the setting transports"});
  };
  return fabric_->start(*tcp_, sockets_);
}

Result<void> Networks::start_tcp() {
  if (tcp_) return {};
  if (const Result<SocketSet*> opened = sockets(); !opened) return opened.error();
  auto tcp = std::make_unique<TcpNetwork>(launcher_, directory_, sockets_, sink_of_);
  if (const Result<void> listening = tcp->listen(); !listening) return listening.error();
  tcp_ = std::move(tcp);
  if (prefers_shm(launcher_.welcome)) {
    bridges_ = std::make_unique<Bridges>(*tcp_, directory_, sink_of_);
    tcp_->on_bridging = std::bind_front(&Bridges::on_marker, bridges_.get());
    all_.push_back(bridges_.get());
  }
  all_.push_back(tcp_.get());
  return {};
}

Result<SocketSet*> Networks::sockets() {
  if (sockets_.is_open()) return &sockets_;
  Result<void> opened = sockets_.open();
  if (opened) opened = bell_.move_to_sockets();
  if (opened && launcher_.socket() >= 0) opened = sockets_.add(launcher_.socket(), EPOLLIN, *this);
  if (!opened) return opened.error();
  return &sockets_;
}

Route Networks::connect(ProcessIndex process) {
  if (process == own_process()) return {self_};
  const auto network = std::ranges::find_if(all_, [&](const Network* each) {
    return each->reaches(process) && (each != bridges_.get() || !fabric_ || tcp_->has_our_address(process));
  });
  MPID_ASSERT(network != all_.end());
  return {(*network)->connect(process), (*network)->remote_memory(),
          *network == tcp_.get() || *network == bridges_.get()};
}

RemoteMemory* Networks::device_memory() { return fabric_ ? fabric_->remote_memory() : nullptr; }

void Networks::wake(ProcessIndex process) {
  if (const std::optional<LocalRank> local_rank = segment_.local_rank_of(process)) bell_.ring(*local_rank);
}

bool Networks::poll_others(bool shm_moved) {
  if (mail_.load(std::memory_order_relaxed) != 0) return read_mail();
  ++polls_;
  const bool bridged = bridges_ && bridges_->has_rings() && bridges_->poll();
  return (fabric_ ? poll_fabric(shm_moved || bridged) : poll_tcp(shm_moved || bridged)) || bridged;
}

[[gnu::always_inline]] inline bool Networks::poll_tcp(bool shm_moved) {
  using Polling = Tuning::Polling;
  if (shm_moved) return polls_ % Polling::busy_shm_spacing == 0 && poll_sockets();
  if (launcher_.welcome.crowded) return poll_sockets();
  const std::uint32_t spacing = has_shm_peers_ || (bridges_ && bridges_->has_rings()) ? Polling::socket_spacing : 1;
  if (polls_ % spacing != 0) return false;
  return tcp_ && polls_ / spacing % Polling::all_sockets_spacing != 0 ? tcp_->poll() : poll_sockets();
}

// Once all peers send over the fabric, the sockets bring only new peers and failures.
[[gnu::always_inline]] inline bool Networks::poll_fabric(bool shm_moved) {
  using Polling = Tuning::Polling;
  const bool moved = fabric_->poll();
  if (launcher_.welcome.crowded && !moved && !shm_moved) return poll_sockets();
  if (polls_ % Polling::socket_spacing != 0) return moved;
  const bool needs_tcp = !fabric_->carries_all() || directory_.is_foreign(directory_.size() - 1);
  return ((needs_tcp || polls_ % Polling::idle_socket_spacing == 0) && poll_sockets()) || moved;
}

bool Networks::poll_all() {
  bool moved = shm_.poll();
  if (mail_.load() != 0) moved |= read_mail();
  if (sockets_.is_open()) moved |= poll_sockets();
  return moved;
}

// The poll may take the very event that was to wake a sleeper, be it this thread or another. So networks are armed
// here and not in arm().
bool Networks::poll_sockets() {
  bool moved = sockets_.poll();
  for (Network* network : all_) {
    if (network == &shm_) continue;  // the callers have just polled it
    if (bell_.is_armed()) network->arm();
    moved |= network->poll_all();
  }
  return moved;
}

bool Networks::read_mail() {
  mail_.store(0);
  const int socket = launcher_.socket();
  if (socket < 0) return false;
  launcher_.read_mail();
  if (launcher_.socket() < 0 && sockets_.is_open()) sockets_.remove(socket);
  return false;  // or each tick and survey would make a sleeping rank spin again
}

bool Networks::on_ready(std::uint32_t /*events*/) { return read_mail(); }

bool Networks::has_work_in_flight() const { return std::ranges::any_of(all_, &Network::has_work_in_flight); }

void Networks::tick(std::int64_t now_ns) {
  if (now_ns < next_tick_ns_) return;
  if (next_tick_ns_ != 0) mail_.store(1);  // a supervisor that dies does not set it
  next_tick_ns_ = now_ns + tick_ms * millisecond_ns / 2;
  for (Network* network : all_) network->tick(now_ns);
}

// Whoever gets it may be on another node.
Result<EndpointAddress> Networks::own_endpoint() {
  if (const Result<void> started = look_for_fabric(); !started) return started.error();
  if (const Result<void> started = start_tcp(); !started) return started.error();
  return tcp_->own_endpoint();
}

Result<ProcessIndex> Networks::learn(const EndpointAddress& endpoint) {
  const ProcessIndex process = directory_.find_or_add(endpoint.id);
  if (!directory_.is_foreign(process)) return process;
  if (const Result<EndpointAddress> own = own_endpoint(); !own) return own.error();
  tcp_->set_endpoint(process, endpoint);
  return process;
}

void Networks::take_endpoint(const wire::Endpoint& endpoint) {
  PublishedEndpoint content;
  std::memcpy(static_cast<void*>(&content), endpoint.content.data(), std::min(endpoint.content.size(), sizeof content));
  if (content.dialect != dialect) {
    launcher_.end_job(
        wire::Abort{bootstrap::ended_by_mpid_status, fmt::format("rank {} has {}", endpoint.rank, other_dialect)});
  }
  tcp_->set_endpoint(endpoint.rank, content.endpoint);
}

void Networks::forget_departed(FunctionRef<bool(ProcessIndex)> release) {
  if (!tcp_) return;
  tcp_->forget_departed([&](ProcessIndex process) {
    if (has_unread(process) || !release(process)) return false;
    for (Network* network : all_) network->forget(process);
    return true;
  });
}

void Networks::note_all_asleep() {
  if (tcp_) tcp_->note_all_asleep(monotonic_ns());
}

void Networks::expect_world_to_leave() {
  // Only a supervisor rings our bell when it writes. If the sockets cannot be opened, the next tick finds its message.
  if (!launcher_.supervised() && launcher_.socket() >= 0) std::ignore = sockets();
  if (tcp_) tcp_->expect_world_to_leave();
}

bool Networks::say_goodbye(Audience audience) {
  if (audience == Audience::all && fabric_ && !fabric_->prepare_to_leave_own_world()) return false;
  return !tcp_ ||
         (std::ranges::all_of(all_, &Network::prepare_goodbye) && tcp_->say_goodbye(audience == Audience::all));
}

bool Networks::has_unread(ProcessIndex process) const {
  return std::ranges::any_of(all_, [&](const Network* network) { return network->has_unread(process); });
}

void Networks::lose(ProcessIndex process) {
  for (Network* network : all_) network->lose(process);
}

bool Networks::has_exited_here(ProcessIndex process) const {
  const std::optional<LocalRank> local_rank = segment_.local_rank_of(process);
  return local_rank && segment_.doorbell(*local_rank).has_left.load() != 0;
}

bool Networks::has_left(ProcessIndex process) {
  if (!directory_.is_foreign(process) && !launcher_.released) return false;
  if (shares_memory(process)) return has_exited_here(process);
  return tcp_ && tcp_->has_left(process) && !(launcher_.outlives_losses() && tcp_->is_lost(process)) &&
         !has_unread(process);
}

}  // namespace mpid::transport
