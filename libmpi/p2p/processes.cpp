#include "libmpi/p2p/processes.hpp"

#include "libmpi/p2p/engine.hpp"
#include "libmpi/support/current_call.hpp"

namespace mpid::p2p {
namespace {

transport::Directory& directory() { return engine.networks->directory(); }

template <class T>
T value_or_fail(Result<T> result) {
  if (!result) fail(ErrorCode::other, "{}", result.error().message());
  return *result;
}

}  // namespace

const wire::Welcome& welcome() { return engine.launcher->welcome; }
transport::ProcessIndex own_process() { return welcome().rank; }
std::uint32_t world_size() { return static_cast<std::uint32_t>(welcome().node_of_rank.size()); }

transport::ProcessId id_of(transport::ProcessIndex process) { return directory().id_of(process); }
std::optional<transport::ProcessIndex> find_process(transport::ProcessId id) { return directory().find(id); }

std::uint32_t node_of(transport::ProcessIndex process) {
  constexpr std::uint32_t beyond_all_nodes = 1U << 30;
  return directory().is_foreign(process) ? beyond_all_nodes + process : welcome().node_of_rank[process];
}

bool shares_memory(transport::ProcessIndex process) { return engine.networks->shares_memory(process); }

TransportKind transport_to(transport::ProcessIndex process) {
  const std::uint64_t* counter = &engine.peer(process).bytes_counter();
  for (const TransportKind kind : {TransportKind::verbs, TransportKind::ofi, TransportKind::tcp}) {
    if (counter == &vitals->bytes_by(kind)) return kind;
  }
  return TransportKind::shm;
}

transport::RemoteMemory* device_memory() { return engine.networks->device_memory(); }

transport::RemoteMemory* remote_memory_of(transport::ProcessIndex process) { return engine.peer(process).memory(); }

transport::EndpointAddress own_endpoint() { return value_or_fail(engine.networks->own_endpoint()); }

// Forgetting departed peers here keeps the memory of a process that spawns again and again from growing.
transport::ProcessIndex learn_process(const transport::EndpointAddress& endpoint) {
  engine.forget_departed_peers();
  return value_or_fail(engine.networks->learn(endpoint));
}

void hold_process(transport::ProcessIndex process) { directory().add_holds(process, 1); }
void drop_process(transport::ProcessIndex process) { directory().add_holds(process, -1); }

bool others_may_leave() { return engine.launcher->released || directory().size() > world_size(); }
bool has_left(transport::ProcessIndex process) { return engine.networks->has_left(process); }

}  // namespace mpid::p2p
