#include "libmpi/transport/verbs/verbs_fabric.hpp"

#include <sched.h>
#include <sys/epoll.h>

#include <algorithm>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/transport/verbs/connection.hpp"
#include "libmpi/transport/verbs/device_memory.hpp"

namespace mpid::transport::verbs {
namespace {

std::vector<std::uint32_t> own_cpus() {
  constexpr std::uint32_t max_cpus = 8192;  // the most that Linux can be built for
  cpu_set_t sets[max_cpus / CPU_SETSIZE]{};
  ::sched_getaffinity(0, sizeof sets, sets);
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof sets, sets));
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets)) cpus.push_back(cpu);
  }
  return cpus;
}

RdmaChoice choose_port(const wire::Welcome& welcome) {
  return choose_rdma_port(welcome.verbs, welcome.address, own_cpus());
}

class VerbsFabric final : public Fabric {
 public:
  VerbsFabric(const FabricContext& context, RdmaPort port) : device_(std::move(port)), shared_{context, device_} {}

  std::optional<RdmaProblem> open_device() { return device_.open(); }

  Result<void> start(Network& tcp, SocketSet& sockets) override {
    tcp_ = &tcp;
    const Result<void> added = sockets.add(device_.completion_channel->fd, EPOLLIN, completion_events_);
    return added ? sockets.add(device_.context->async_fd, EPOLLIN, device_events_) : added;
  }

  bool reaches(ProcessIndex /*process*/) const override { return true; }

  Channel& connect(ProcessIndex process) override {
    return connections_.try_emplace(process, shared_, process, tcp_->connect(process)).first->second;
  }

  RemoteMemory* remote_memory() override { return &memory_; }

  void on_handshake(ProcessIndex process, const FrameHeader& marker) override {
    if (const auto found = connections_.find(process); found != connections_.end()) found->second.on_marker(marker);
  }

  bool poll() override {
    const bool came = receive() > 0;
    if (!came && !used_buffers_.empty()) repost();
    if (device_.awaited_completions > 0) QueuePair::reap(device_);
    return (!shared_.busy.empty() && advance_busy()) || came;
  }

  void arm() override {
    arm(device_.receives);
    arm(device_.sends);
  }

  // A completion that is older than the arming raises no event, so all of those must be taken now. This also finds the
  // failures of sends that nobody waits for.
  bool poll_all() override {
    std::uint32_t taken = 0;
    for (int count = batch; count == batch && taken < device_.receives.depth; taken += count) count = receive();
    repost();
    QueuePair::reap(device_);
    if (device_.is_broken) fail(Error{"ibv_poll_cq failed"});
    return advance_busy() || taken > 0;
  }

  bool has_work_in_flight() const override { return device_.awaited_completions > 0 || !shared_.busy.empty(); }

  bool carries_all() const override { return shared_.receiving_on_verbs == connections_.size(); }

  bool prepare_goodbye() override {
    bool is_done = true;
    for (auto& [process, connection] : connections_) is_done &= connection.say_farewell();
    return is_done;
  }

  bool has_unread(ProcessIndex process) const override {
    const auto found = connections_.find(process);
    return found != connections_.end() && found->second.has_unread();
  }

  void forget(ProcessIndex process) override {
    const auto found = connections_.find(process);
    if (found == connections_.end()) return;
    found->second.close();
    --shared_.receiving_on_verbs;
    connections_.erase(found);
  }

  void lose(ProcessIndex process) override {
    if (const auto found = connections_.find(process); found != connections_.end()) found->second.close();
  }

 private:
  static constexpr int batch = 16;

  template <bool (VerbsFabric::*handle)()>
  struct Events final : SocketHandler {
    explicit Events(VerbsFabric& owner) : fabric(owner) {}
    bool on_ready(std::uint32_t /*events*/) override { return (fabric.*handle)(); }
    VerbsFabric& fabric;
  };

  [[noreturn]] void fail(const Error& why) {
    const std::string reason = why.context("RDMA over {}", device_.port.name()).message();
    shared_.launcher.end_job(wire::Abort{bootstrap::ended_by_mpid_status, reason});
  }

  // Returns how many completions it took.
  int receive() {
    ibv_wc completions[batch];
    const int count = ::ibv_poll_cq(device_.receives.queue.get(), batch, completions);
    if (count < 0) fail(Error{"ibv_poll_cq failed"});
    for (const ibv_wc& completion : std::span{completions, static_cast<std::size_t>(count)}) {
      used_buffers_.push_back(completion.wr_id);
      const auto found = shared_.by_queue_pair.find(completion.qp_num);
      if (found == shared_.by_queue_pair.end()) continue;  // it is forgotten
      Connection& connection = *found->second;
      if (completion.status == IBV_WC_SUCCESS) {
        connection.on_received({device_.received(completion), completion.byte_len});
      } else {
        connection.on_failure(library().ibv_wc_status_str(completion.status));
      }
    }
    if (used_buffers_.size() >= batch) repost();
    return count;
  }

  // Buffers are posted again at an idle moment, so that the answer to a message leaves first.
  void repost() {
    for (const std::uint64_t index : used_buffers_) {
      if (const Result<void> posted = device_.post_receive(index); !posted) fail(posted.error());
    }
    used_buffers_.clear();
  }

  bool advance_busy() {
    std::vector<Connection*>& busy = shared_.busy;
    bool moved = false;
    // NOLINTNEXTLINE(modernize-loop-convert): one that advances may add another
    for (std::size_t index = 0; index < busy.size(); ++index) moved |= busy[index]->advance();
    std::erase_if(busy, [](Connection* connection) { return connection->leave_busy_if_done(); });
    return moved;
  }

  void arm(CompletionQueue& completions) {
    if (std::exchange(completions.is_armed, true)) return;
    const Result<void> armed = outcome("ibv_req_notify_cq", ::ibv_req_notify_cq(completions.queue.get(), 0));
    if (!armed) fail(armed.error());
  }

  bool take_completion_event() {
    ibv_cq* queue = nullptr;
    void* completions = nullptr;
    if (library().ibv_get_cq_event(device_.completion_channel.get(), &queue, &completions) == 0) {
      library().ibv_ack_cq_events(queue, 1);
      static_cast<CompletionQueue*>(completions)->is_armed = false;
    } else if (errno != EAGAIN && errno != EINTR) {
      fail(errno_error("ibv_get_cq_event"));
    }
    return false;
  }

  // A port that goes down may come back in time. If it does not, the work that is under way fails.
  bool take_device_event() {
    ibv_async_event event{};
    if (library().ibv_get_async_event(device_.context.get(), &event) != 0) {
      if (errno != EAGAIN && errno != EINTR) fail(errno_error("ibv_get_async_event"));
      return false;
    }
    const ibv_event_type type = event.event_type;
    const bool is_of_pair =
        type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR;
    auto* owner = is_of_pair ? static_cast<QueuePair::Owner*>(event.element.qp->qp_context) : nullptr;
    library().ibv_ack_async_event(&event);
    if (owner != nullptr) owner->on_failure(library().ibv_event_type_str(type));
    if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_SRQ_ERR) {
      fail(Error{library().ibv_event_type_str(type)});
    }
    return false;
  }

  Device device_;
  Shared shared_;
  Network* tcp_ = nullptr;
  Connections connections_;
  DeviceMemory memory_{device_, connections_};
  std::vector<std::uint64_t> used_buffers_;
  Events<&VerbsFabric::take_completion_event> completion_events_{*this};
  Events<&VerbsFabric::take_device_event> device_events_{*this};
};

}  // namespace

bool is_present(const wire::Welcome& welcome) { return choose_port(welcome).port.has_value(); }

FabricType::Opening open_fabric(const FabricContext& context) {
  RdmaChoice choice = choose_port(context.launcher.welcome);
  if (!choice.port) return {.problem = std::move(choice.problem)};
  auto fabric = std::make_unique<VerbsFabric>(context, std::move(*choice.port));
  if (std::optional<RdmaProblem> problem = fabric->open_device()) return {.problem = std::move(problem)};
  return {.fabric = std::move(fabric)};
}

}  // namespace mpid::transport::verbs
