#include "libmpi/p2p/processes.hpp"

#include "libmpi/p2p/engine.hpp"

namespace mpid {
namespace {

Directory& directory() { return engine.transports->directory(); }

template <class T>
T value_or_fail(Result<T> result) {
  if (!result) fail(ErrorCode::other, "{}", result.error().message());
  return *result;
}

}  // namespace

const wire::Welcome& own_place() { return engine.launcher->place; }
ProcessIndex own_process() { return own_place().rank; }
std::uint32_t world_size() { return static_cast<std::uint32_t>(own_place().node_of_rank.size()); }

ProcessId id_of(ProcessIndex process) { return directory().id_of(process); }
std::optional<ProcessIndex> find_process(ProcessId id) { return directory().find(id); }

std::uint32_t node_of(ProcessIndex process) {
  constexpr std::uint32_t beyond_all_nodes = 1U << 30;
  return directory().is_foreign(process) ? beyond_all_nodes + process : own_place().node_of_rank[process];
}

bool shares_memory(ProcessIndex process) { return engine.transports->seat_of(process).has_value(); }

int pid_of(ProcessIndex process) {
  const Segment& segment = engine.transports->segment();
  const std::optional<Seat> seat = segment.seat_of(process);
  return seat ? static_cast<int>(segment.doorbell(*seat).pid.load()) : 0;
}

EndpointAddress own_endpoint() { return value_or_fail(engine.transports->own_endpoint()); }

// So the memory of a process that spawns again and again stays level.
ProcessIndex learn_process(const EndpointAddress& endpoint) {
  engine.forget_departed_peers();
  return value_or_fail(engine.transports->learn(endpoint));
}

void hold_process(ProcessIndex process) { directory().add_holds(process, 1); }
void drop_process(ProcessIndex process) { directory().add_holds(process, -1); }

bool others_may_leave() { return engine.launcher->released || directory().size() > world_size(); }
bool has_left(ProcessIndex process) { return engine.transports->has_left(process); }

}  // namespace mpid
