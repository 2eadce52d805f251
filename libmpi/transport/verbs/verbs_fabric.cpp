#include "libmpi/transport/verbs/verbs_fabric.hpp"

#include <sched.h>
#include <sys/epoll.h>

#include <algorithm>
#include <deque>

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

// The ranks of a node take the rails in turn.
Rail home_rail(const wire::Welcome& welcome, std::size_t rails) {
  const std::span earlier = std::span{welcome.node_of_rank}.first(welcome.rank);
  return static_cast<Rail>(std::ranges::count(earlier, welcome.node_of_rank[welcome.rank]) % rails);
}

class VerbsFabric final : public Fabric {
 public:
  VerbsFabric(const FabricContext& context, OpenDevices open)
      : devices_(std::move(open.devices)),
        registrar_(devices_, open.budget_bytes),
        shared_{context, devices_, registrar_, home_rail(context.launcher.welcome, devices_.size())} {}

  Result<void> start(Network& tcp, SocketSet& sockets) override {
    tcp_ = &tcp;
    for (const std::unique_ptr<Device>& device : devices_) {
      const auto add = [&](int descriptor, Events::Handle handle) {
        return sockets.add(descriptor, EPOLLIN, events_.emplace_back(*this, *device, handle));
      };
      Result<void> added = add(device->completion_channel->fd, &VerbsFabric::take_completion_event);
      if (added) added = add(device->context->async_fd, &VerbsFabric::take_device_event);
      if (!added) return added;
    }
    return {};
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
    bool came = false;
    for (const std::unique_ptr<Device>& device : devices_) {
      if (!device->is_in_use()) continue;
      if (receive(*device) > 0) {
        came = true;
      } else if (device->receive_buffers.taken() > 0) {
        repost(*device);
      }
      if (device->awaited_completions > 0) QueuePair::reap(*device);
    }
    return (!shared_.busy.empty() && shared_.busy.advance()) || came;
  }

  void arm() override {
    for (const std::unique_ptr<Device>& device : devices_) {
      arm(*device, device->receives);
      arm(*device, device->sends);
    }
  }

  // A completion that is older than the arming raises no event, so all of those must be taken now. This also finds the
  // failures of sends that nobody waits for.
  bool poll_all() override {
    bool came = false;
    for (const std::unique_ptr<Device>& device : devices_) {
      if (!device->is_in_use()) continue;
      const std::uint32_t most = device->receive_buffers.size();
      std::uint32_t taken = 0;
      for (int count = batch; count == batch && taken < most; taken += count) count = receive(*device);
      came |= taken > 0;
      repost(*device);
      QueuePair::reap(*device);
      if (device->is_broken) fail(*device, Error{"ibv_poll_cq failed"});
    }
    registrar_.tidy();
    return shared_.busy.advance() || came;
  }

  bool has_work_in_flight() const override {
    const auto awaits = [](const std::unique_ptr<Device>& device) { return device->awaited_completions > 0; };
    return std::ranges::any_of(devices_, awaits) || !shared_.busy.empty();
  }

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

  struct Events final : SocketHandler {
    using Handle = void (VerbsFabric::*)(Device&);

    Events(VerbsFabric& fabric, Device& device, Handle handle) : fabric(fabric), device(device), handle(handle) {}
    bool on_ready(std::uint32_t /*events*/) override {
      (fabric.*handle)(device);
      return false;
    }

    VerbsFabric& fabric;
    Device& device;
    Handle handle;
  };

  [[noreturn]] void fail(const Device& device, const Error& why) {
    const std::string reason = why.context("RDMA over {}", device.port.name()).message();
    shared_.launcher.end_job(wire::Abort{bootstrap::ended_by_mpid_status, reason});
  }

  // Returns how many completions it took.
  [[gnu::always_inline]] int receive(Device& device) {
    ibv_wc completions[batch];
    const int count = ::ibv_poll_cq(device.receives.queue.get(), batch, completions);
    if (count < 0) fail(device, Error{"ibv_poll_cq failed"});
    const auto& lanes = shared_.by_queue_pair[device.rail];
    for (const ibv_wc& completion : std::span{completions, static_cast<std::size_t>(count)}) {
      const std::span<const std::byte> bytes = device.receive_buffers.take(completion);
      const auto found = lanes.find(completion.qp_num);
      if (found == lanes.end()) continue;  // it is forgotten
      Lane& lane = *found->second;
      if (completion.status == IBV_WC_SUCCESS) {
        lane.connection.on_received(lane, bytes);
      } else {
        lane.on_failure(library().ibv_wc_status_str(completion.status));
      }
    }
    if (device.receive_buffers.taken() >= batch) repost(device);
    if (count < batch) device.receive_buffers.note_caught_up();
    return count;
  }

  // Buffers are posted again at an idle moment, so that the answer to a message leaves first.
  void repost(Device& device) {
    if (const Result<void> posted = device.receive_buffers.repost(); !posted) fail(device, posted.error());
  }

  void arm(const Device& device, CompletionQueue& completions) {
    if (std::exchange(completions.is_armed, true)) return;
    const Result<void> armed = outcome("ibv_req_notify_cq", ::ibv_req_notify_cq(completions.queue.get(), 0));
    if (!armed) fail(device, armed.error());
  }

  void take_completion_event(Device& device) {
    ibv_cq* queue = nullptr;
    void* completions = nullptr;
    if (library().ibv_get_cq_event(device.completion_channel.get(), &queue, &completions) == 0) {
      library().ibv_ack_cq_events(queue, 1);
      static_cast<CompletionQueue*>(completions)->is_armed = false;
    } else if (errno != EAGAIN && errno != EINTR) {
      fail(device, errno_error("ibv_get_cq_event"));
    }
  }

  // A port that goes down may come back in time. If it does not, the work that is under way fails.
  void take_device_event(Device& device) {
    ibv_async_event event{};
    if (library().ibv_get_async_event(device.context.get(), &event) != 0) {
      if (errno != EAGAIN && errno != EINTR) fail(device, errno_error("ibv_get_async_event"));
      return;
    }
    const ibv_event_type type = event.event_type;
    const bool is_of_pair =
        type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR;
    auto* owner = is_of_pair ? static_cast<QueuePair::Owner*>(event.element.qp->qp_context) : nullptr;
    library().ibv_ack_async_event(&event);
    if (owner != nullptr) owner->on_failure(library().ibv_event_type_str(type));
    if (type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_SRQ_ERR) {
      fail(device, Error{library().ibv_event_type_str(type)});
    }
  }

  Devices devices_;
  Registrar registrar_;
  Shared shared_;
  Network* tcp_ = nullptr;
  Connections connections_;
  DeviceMemory memory_{shared_, connections_};
  std::deque<Events> events_;
};

}  // namespace

bool is_present(const wire::Welcome& welcome) { return choose_port(welcome).port.has_value(); }

FabricType::Opening open_fabric(const FabricContext& context) {
  OpenDevices open = open_devices(choose_port(context.launcher.welcome));
  if (open.devices.empty()) return {.problem = std::move(open.problem)};
  if (open.problem)
    context.launcher.warn({fmt::format("uses fewer ports: {}; {}", open.problem->what, open.problem->cure)});
  return {.fabric = std::make_unique<VerbsFabric>(context, std::move(open))};
}

}  // namespace mpid::transport::verbs
