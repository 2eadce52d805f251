#include "libmpi/transport/verbs/device.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace mpid::transport::verbs {
namespace {

constexpr int send_completion_depth = 4095;  // devices add one, and round up to a power of two
static_assert((ReceivePool::block_buffers + BufferPool::block_buffers) * std::uint64_t{buffer_bytes} <
              least_rdma_locked_bytes);
// Under a lower limit a rank keeps to one port and its first receive buffers, and leaves the rest to the program's
// data.
constexpr std::uint64_t roomy_locked_bytes = 256 << 20;

std::uint64_t lockable_bytes() {
  rlimit limit{};
  return ::geteuid() == 0 || ::getrlimit(RLIMIT_MEMLOCK, &limit) < 0 ? RLIM_INFINITY : limit.rlim_cur;
}

// Since Linux 5.12, fork() gives the child its own copy of a pinned page. Before, the parent could lose the page that
// the device uses; and libibverbs' cure, to keep such pages from the child, would take the program's data from it.
bool fork_copies_pinned_pages() {
  return library().ibv_is_fork_initialized != nullptr && library().ibv_is_fork_initialized() == IBV_FORK_UNNEEDED;
}

Result<void> stop_blocking(int descriptor) {
  if (::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) | O_NONBLOCK) < 0) return errno_error("fcntl");
  return {};
}

}  // namespace

RdmaProblem explain_refusal(const Error& error) {
  rlimit limit{};
  if (error.error_number() == ENOMEM && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const RdmaProblem likely = too_little_locked_memory(limit.rlim_cur);
    return {fmt::format("{}, and {}", error.message(), likely.what), likely.cure};
  }
  return {error.message(), "see the kernel's log, or choose another device with the setting verbs_devices"};
}

OpenDevices open_devices(const RdmaChoice& choice) {
  if (!choice.port) return {.problem = choice.problem};
  const std::uint64_t lockable = lockable_bytes();
  if (lockable < least_rdma_locked_bytes) return {.problem = too_little_locked_memory(lockable)};
  if (const Result<void>& loaded = library().loaded; !loaded) {
    return {.problem = {{fmt::format("it has {}, but no libibverbs: {}", choice.port->device, loaded.error().message()),
                         "install rdma-core's libraries: libibverbs1 and ibverbs-providers, or libibverbs"}}};
  }
  OpenDevices open;
  if (fork_copies_pinned_pages()) {
    open.budget_bytes = (lockable - least_rdma_locked_bytes) / 2;  // queue pairs and buffers must still find room
  } else {
    library().ibv_fork_init();  // for the provider's own queues
  }
  const bool is_roomy = lockable >= roomy_locked_bytes;
  std::vector<RdmaPort> ports{*choice.port};
  if (is_roomy) ports.insert(ports.end(), choice.equals.begin(), choice.equals.end());
  for (RdmaPort& port : ports) {
    auto device = std::make_unique<Device>(std::move(port), static_cast<Rail>(open.devices.size()));
    open.problem = device->open(is_roomy ? ReceivePool::max_buffers : ReceivePool::block_buffers);
    if (open.problem) break;
    open.devices.push_back(std::move(device));
  }
  return open;
}

std::optional<RdmaProblem> Device::open(std::uint32_t most_receive_buffers) {
  if (std::optional<RdmaProblem> problem = open_context()) return problem;
  const Result<void> created = create_queues(most_receive_buffers);
  if (created) return std::nullopt;
  return explain_refusal(created.error().context("{}", port.name()));
}

std::optional<RdmaProblem> Device::open_context() {
  int count = 0;
  const Owned<ibv_device*> list{library().ibv_get_device_list(&count)};
  for (ibv_device* device : std::span{list.get(), list ? static_cast<std::size_t>(count) : 0}) {
    if (port.device != library().ibv_get_device_name(device)) continue;
    context.reset(library().ibv_open_device(device));
    if (context) return std::nullopt;
    return RdmaProblem{errno_error("open {}", port.device).message(),
                       "let users read and write /dev/infiniband/uverbs*"};
  }
  return RdmaProblem{fmt::format("libibverbs does not find {}", port.device),
                     "install its provider (ibverbs-providers), and check that /dev/infiniband/uverbs* exist "
                     "(modprobe ib_uverbs)"};
}

Result<void> Device::create_queues(std::uint32_t most_receive_buffers) {
  const Library& calls = library();
  Result<void> done = outcome("ibv_query_device", calls.ibv_query_device(context.get(), &limits));
  if (!done) return done;
  auto* known_part = reinterpret_cast<_compat_ibv_port_attr*>(&port_limits);
  done = outcome("ibv_query_port", calls.ibv_query_port(context.get(), port.number, known_part));
  if (!done) return done;
  if (limits.max_srq < 1 || limits.max_qp_rd_atom < 1 || limits.max_qp_init_rd_atom < 1 ||
      port_limits.max_msg_sz < buffer_bytes) {
    return Error{"it lacks shared receive queues, RDMA reads or messages of more than one packet"};
  }

  domain.reset(calls.ibv_alloc_pd(context.get()));
  if (!domain) return errno_error("ibv_alloc_pd");
  completion_channel.reset(calls.ibv_create_comp_channel(context.get()));
  if (!completion_channel) return errno_error("ibv_create_comp_channel");
  done = stop_blocking(completion_channel->fd);
  if (done) done = stop_blocking(context->async_fd);
  if (done) done = create_completion_queue(sends, send_completion_depth);
  const int receive_depth = std::min(static_cast<int>(most_receive_buffers), limits.max_srq_wr);
  if (done) done = create_completion_queue(receives, receive_depth);
  if (done) done = receive_buffers.create(domain.get(), receives.depth);
  return done;
}

Result<void> Device::create_completion_queue(CompletionQueue& completions, int depth) {
  depth = std::min(depth, limits.max_cqe);
  const int interrupt = ::getpid() % std::max(context->num_comp_vectors, 1);  // so that a node's ranks use them all
  completions.queue.reset(
      library().ibv_create_cq(context.get(), depth, &completions, completion_channel.get(), interrupt));
  if (!completions.queue) return errno_error("ibv_create_cq");
  completions.depth = static_cast<std::uint32_t>(depth);
  return {};
}

}  // namespace mpid::transport::verbs
