// A task of mpictl's own step under Slurm (step.proto). It does for its node's member what mpid would.
#include <endian.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "mpictl/command.hpp"
#include "mpictl/slurm/allocation.hpp"
#include "mpictl/slurm/commands.hpp"
#include "mpictl/slurm/environment.hpp"
#include "mpictl/submit/daemonless_job.hpp"
#include "mpictl/submit/own_supervisor.hpp"
#include "mpid/base/own_address.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/placement/topology.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/protocol/step.pb.h"
#include "mpid/protocol/tree.hpp"

namespace mpid {
namespace {

void tell_mpictl(const std::string& line) { (void)print_output(line + '\n'); }

std::optional<std::string> read_exactly(std::size_t bytes) {
  std::string all;
  while (all.size() < bytes) {
    const Result<std::string> more = read_blocking(STDIN_FILENO, bytes - all.size());
    if (!more || more->empty()) return std::nullopt;
    all += *more;
  }
  return all;
}

bool read_frame(google::protobuf::MessageLite& message) {
  std::uint32_t size = 0;
  const std::optional<std::string> head = read_exactly(sizeof size);
  if (head) std::memcpy(&size, head->data(), sizeof size);
  const std::optional<std::string> frame =
      head && le32toh(size) <= protocol::max_job_frame_bytes ? read_exactly(le32toh(size)) : std::nullopt;
  return frame && message.ParseFromString(*frame);
}

struct Place {
  Branch own;
  std::optional<protocol::Tree::Node> via;  // none: the lead
};

std::optional<Place> find_place(const protocol::Tree& tree, const std::string& name,
                                const std::optional<protocol::Tree::Node>& via = {}) {
  for (const Branch& branch : branches_of(tree)) {
    if (branch.head.name() == name) return Place{branch, via};
    if (std::ranges::count(branch.behind.nodes(), name, &protocol::Tree::Node::name) != 0)
      return find_place(branch.behind, name, branch.head);
  }
  return std::nullopt;
}

Result<std::uint32_t> cores_per_rank(const protocol::StepOrders& orders, std::uint32_t ranks) {
  if (orders.cpus_per_task() <= 1) return orders.cores_per_rank();
  const Result<std::vector<Core>> cores = discover_cores(Caches::skipped);
  if (!cores) return cores.error();
  return cores_of_task(orders.cpus_per_task(), orders.cores_per_rank(),
                       static_cast<std::uint32_t>(cores->size() / ranks));
}

Result<void> add_addresses(const NodeSettings& node, bool is_alone, protocol::Assignment& assignment) {
  assignment.set_first_port(node.port_range.first);
  assignment.set_last_port(node.port_range.last);
  if (is_alone) return {};
  const Result<std::string> address =
      node.data_network.empty() ? address_for_other_nodes(machine_name()) : address_in(node.data_network);
  if (!address) return address.error().context("data_network");
  assignment.set_rank_address(*address);
  return {};
}

// Returns false if the job has ended meanwhile.
bool await_way_to_lead(const Place& place, protocol::Assignment& assignment) {
  protocol::Whereabouts heard;
  do {
    if (!read_frame(heard)) return false;
  } while (place.via ? !heard.has_number() || heard.number() != place.via->number() : heard.has_number());
  const char* launch_address = std::getenv("SLURM_LAUNCH_NODE_IPADDR");
  assignment.set_lead_address(place.via || launch_address == nullptr ? heard.address() : launch_address);
  assignment.set_lead_port(heard.port());
  assignment.set_via_node(place.via ? place.via->name() : "");
  ::close(STDIN_FILENO);  // or the whereabouts of others would fill the pipe
  return true;
}

// Slurm signals every process of a step. The member acts on that, and we are to sweep up after it.
Result<void> supervise(OwnSupervisor::Orders orders) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  const protocol::Assignment assignment = orders.assignment;
  const auto on_message = [&](const protocol::FromSupervisor& message) {
    if (message.has_listening())
      tell_mpictl(fmt::format("at {} {} {}", assignment.number(), assignment.rank_address(), message.listening()));
    if (message.has_result()) tell_mpictl("failed " + message.result().reason());
  };
  Loop loop;
  Result<void> outcome;
  const auto on_done = [&](const Result<std::string>& how) {
    if (!how) outcome = how.error();
    if (how && *how != SupervisorProcess::orderly_exit) outcome = make_error("the job's supervisor {}", *how);
    loop.stop();
  };
  const OwnSupervisor member{loop, std::move(orders), {on_message, on_done}};
  loop.run();
  return outcome;
}

Result<void> serve(const protocol::StepOrders& orders, const std::string& name) {
  protocol::Assignment assignment = orders.assignment();
  if (assignment.version() != protocol::version) return Error{"its mpictl is of an incompatible version"};
  const std::optional<Place> place = find_place(assignment.behind(), name);
  if (!place) return Error{"srun has started a task there, though the job has no ranks there"};
  restore_environment(std::vector<std::string>{orders.environment().begin(), orders.environment().end()});
  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const NodeSettings& node = configuration->settings.node;
  if (Result<void> added = add_addresses(node, orders.is_alone(), assignment); !added) return added;
  assignment.set_node(name);
  assignment.set_number(place->own.head.number());
  *assignment.mutable_behind() = place->own.behind;

  const std::uint32_t ranks = place->own.head.ranks();
  const Result<std::uint32_t> cores = cores_per_rank(orders, ranks);
  if (!cores) return cores.error();
  const Result<GpuChoice> gpus = find_own_gpus(orders.gpus_per_rank());
  if (!gpus) return gpus.error();
  const auto binding = static_cast<Binding>(orders.binding());
  const Result<Fd> claim = bind_ranks(
      {.ranks = ranks, .cores_per_rank = *cores, .binding = binding, .pinning = orders.pinning()}, *gpus, assignment);
  if (!claim) return claim.error();
  if (!await_way_to_lead(*place, assignment)) return {};
  return supervise(
      {.assignment = std::move(assignment), .memory_bytes = orders.memory_bytes(), .max_tasks = node.max_tasks});
}

// mpictl reports a failure, so srun need not.
Result<int> run(Arguments /*arguments*/) {
  const char* name = std::getenv("SLURMD_NODENAME");
  if (name == nullptr) return Error{"only mpictl itself runs this command, through srun"};
  protocol::StepOrders orders;
  if (!read_frame(orders)) return 0;
  tell_mpictl("up");
  const std::string node = lowercase(name);
  if (const Result<void> served = serve(orders, node); !served)
    tell_mpictl(fmt::format("failed node {}: {}", node, printable(served.error().message())));
  return 0;
}

const Command slurm_member{member_command, nullptr, run};

}  // namespace
}  // namespace mpid
