#include "libmpi/transport/ofi/ofi_fabric.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "libmpi/support/blocked_signals.hpp"
#include "libmpi/transport/ofi/alarm.hpp"
#include "libmpi/transport/ofi/completions.hpp"
#include "libmpi/transport/ofi/device_memory.hpp"
#include "libmpi/transport/ofi/guest.hpp"
#include "libmpi/transport/ofi/provider.hpp"
#include "libmpi/transport/preferences.hpp"
#include "mpid/base/ofi_providers.hpp"

namespace mpid::transport::ofi {
namespace {

class OfiFabric final : public Fabric {
 public:
  OfiFabric(const FabricContext& context, Owned<fi_info> info)
      : endpoint_(std::move(info)), shared_{context, endpoint_, pool_} {}

  // Receives are posted only in start(), so the provider holds none of our buffers if this fails.
  Result<void> open() {
    if (endpoint_.info->ep_attr->max_msg_size < buffer_bytes) return Error{"its messages are too short"};
    Result<void> done = endpoint_.open();
    if (done) done = pool_.grow();
    if (!done) return done;
    const std::size_t count = std::clamp<std::size_t>(endpoint_.info->rx_attr->size, 1, WorkPool::block_works);
    while (idle_receives_.size() < count) idle_receives_.push_back(pool_.take(0));
    return pool_.grow();
  }

  Result<void> start(Network& tcp, SocketSet& sockets) override {
    tcp_ = &tcp;
    post_receives();
    return alarm_.start(sockets);
  }

  // Slingshot and Omni-Path keep each job to itself, so other worlds use TCP.
  bool reaches(ProcessIndex process) const override { return !shared_.directory.is_foreign(process); }

  Channel& connect(ProcessIndex process) override {
    return connections_.try_emplace(process, shared_, process, tcp_->connect(process)).first->second;
  }

  // libfabric cannot cancel a read, so one from a lost rank might fill a buffer that the program has got back.
  RemoteMemory* remote_memory() override {
    return endpoint_.has_remote_memory() && !shared_.launcher.outlives_losses() ? &memory_ : nullptr;
  }

  void on_handshake(ProcessIndex process, const FrameHeader& marker) override {
    if (const auto found = connections_.find(process); found != connections_.end()) found->second.on_marker(marker);
  }

  // Buffers are posted again in the next poll, so that the answer to a message leaves first.
  bool poll() override {
    post_receives();
    bool moved = shared_.has_work() && shared_.reap();
    moved |= take_messages();
    if (!shared_.busy.empty()) moved |= shared_.busy.advance();
    if (moved) alarm_.note_activity();
    shared_.note_finished_sends();
    return moved;
  }

  void arm() override { is_going_to_sleep_ = true; }

  bool poll_all() override {
    bool moved = !shared_.has_work() && shared_.reap();  // of connections that have failed
    moved |= drain();
    if (!std::exchange(is_going_to_sleep_, false) || alarm_.set(shared_.has_work())) return moved;
    moved |= drain();
    alarm_.set(shared_.has_work());
    return moved;
  }

  void tick(std::int64_t now_ns) override {
    for (auto& [process, connection] : connections_) connection.tick(now_ns);
  }

  bool has_work_in_flight() const override { return shared_.has_work(); }
  bool carries_all() const override { return shared_.receiving_on_fabric == connections_.size(); }

  bool prepare_to_leave_own_world() override {
    bool is_done = true;
    for (auto& [process, connection] : connections_) is_done &= connection.confirm_all();
    return is_done;
  }

  void lose(ProcessIndex process) override {
    if (const auto found = connections_.find(process); found != connections_.end()) found->second.close();
  }

 private:
  // It ends, however much keeps arriving.
  bool drain() {
    std::size_t rounds = 0;
    while (rounds < Endpoint::max_operations / completion_batch && poll()) ++rounds;
    post_receives();
    return rounds > 0;
  }

  void post_receives() {
    for (; !idle_receives_.empty(); idle_receives_.pop_back()) {
      Work& work = *idle_receives_.back();
      work.kind = Work::Kind::receive;
      const ssize_t status =
          ::fi_recv(endpoint_.handle.get(), work.buffer, buffer_bytes, work.descriptor, FI_ADDR_UNSPEC, &work);
      if (status == -FI_EAGAIN) return;
      if (status != 0) end_job(shared_, outcome("fi_recv", status).error());
    }
  }

  // A receive that fails names no sender. That one's watchdog finds the message missing.
  bool take_messages() {
    return read_completions(
        shared_, endpoint_.receives, [this](Work& work, std::size_t bytes) { receive(work, bytes); },
        [this](Work& work, const char* why) {
          work.kind == Work::Kind::receive ? idle_receives_.push_back(&work) : work.connection->on_failure(work, why);
        });
  }

  void receive(Work& work, std::size_t bytes) {
    Stamp stamp;
    std::memcpy(&stamp, work.buffer, sizeof stamp);
    const auto sender = shared_.by_token.find(stamp.token);
    if (bytes >= sizeof stamp && sender != shared_.by_token.end()) {
      sender->second->on_received(stamp, {work.buffer + sizeof stamp, bytes - sizeof stamp});
    }
    idle_receives_.push_back(&work);
  }

  Endpoint endpoint_;
  WorkPool pool_{endpoint_};
  Shared shared_;
  Network* tcp_ = nullptr;
  Connections connections_;
  DeviceMemory memory_{endpoint_, connections_};
  Alarm alarm_{endpoint_};
  std::vector<Work*> idle_receives_;
  bool is_going_to_sleep_ = false;
};

bool has_ranks_to_reach(const wire::Welcome& welcome) {
  const std::vector<std::uint32_t>& nodes = welcome.node_of_rank;
  const bool has_one_node = std::ranges::count(nodes, nodes.front()) == std::ssize(nodes);
  return nodes.size() > 1 && !(has_one_node && prefers_shm(welcome));
}

// Unlike our TCP, a provider does not raise the soft limit when it runs out. Both may have two sockets for each peer.
void make_room_for_sockets(std::size_t ranks) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur += std::min<rlim_t>(4 * ranks, limit.rlim_max - limit.rlim_cur);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// The first that exists, or why the best does not.
Result<Owned<fi_info>> choose_provider(const std::vector<std::string>& providers, const wire::Welcome& welcome) {
  std::optional<Error> first_error;
  for (const std::string& provider : providers) {
    Result<Owned<fi_info>> info = choose_endpoint(provider, welcome);
    if (info) return info;
    if (!first_error) first_error = info.error();
  }
  return first_error.value_or(Error{});
}

}  // namespace

bool is_present(const wire::Welcome& welcome) { return !wanted_ofi_providers(welcome.ofi_provider).empty(); }

FabricType::Opening open_fabric(const FabricContext& context) {
  const wire::Welcome& welcome = context.launcher.welcome;
  if (!has_ranks_to_reach(welcome)) return {};
  const std::vector<std::string> providers = wanted_ofi_providers(welcome.ofi_provider);
  if (providers.empty()) return {};

  const BlockedSignals blocked;  // a provider may start threads
  const ProviderDefaults defaults{welcome};
  std::optional<KeptSignalHandlers> kept{std::in_place};
  if (const Result<void>& loaded = library().loaded; !loaded) {
    return {.problem = {{fmt::format("there is no libfabric for {}: {}", providers.front(), loaded.error().message()),
                         "install libfabric1 or libfabric, or put the fabric's own into LD_LIBRARY_PATH"}}};
  }
  Result<Owned<fi_info>> info = choose_provider(providers, welcome);
  if (!info) {
    return {.problem = {{info.error().message(),
                         "see 'fi_info -l' and the setting ofi_provider, or put the fabric's own libfabric into "
                         "LD_LIBRARY_PATH"}}};
  }
  kept.reset();  // an endpoint's handlers remove its files, and then call ours

  if (uses_ip(**info)) make_room_for_sockets(welcome.node_of_rank.size());
  const std::string provider = (*info)->fabric_attr->prov_name;
  auto fabric = std::make_unique<OfiFabric>(context, std::move(*info));
  const Result<void> opened = fabric->open();
  if (opened) return {.fabric = std::move(fabric)};
  return {.problem = {{opened.error().context("libfabric's {}", provider).message(),
                       provider == "cxi" && std::getenv("SLINGSHOT_VNIS") == nullptr
                           ? "start the job under Slurm, which sets SLINGSHOT_VNIS"
                           : "check 'ulimit -l', and run the job with FI_LOG_LEVEL=warn"}}};
}

}  // namespace mpid::transport::ofi
