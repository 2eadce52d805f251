// The processes that this one knows. All of this needs the engine to have started.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/transport/process_id.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid {

// Our rank, the node of each rank, the job's settings and so on.
const wire::Welcome& own_place();
ProcessIndex own_process();
std::uint32_t world_size();

ProcessId id_of(ProcessIndex process);
std::optional<ProcessIndex> find_process(ProcessId id);

// Every process of a world gives the same answer for its members. Each process of another world counts as a node.
std::uint32_t node_of(ProcessIndex process);
// Whether it is this process, or messages reach it through shared memory.
bool shares_memory(ProcessIndex process);
// Its pid on this node, if it shares memory with us and we have heard from it.
int pid_of(ProcessIndex process);

// Processes of different worlds meet by their endpoints. Asking for our own opens a listening socket. A process that
// has our endpoint may send to us before we have learnt of it.
EndpointAddress own_endpoint();
ProcessIndex learn_process(const EndpointAddress& endpoint);

// While a process of another world is held, losing it ends our job. Holds are counted; those of our world do nothing.
void hold_process(ProcessIndex process);
void drop_process(ProcessIndex process);

// Whether a process has exited in good order, which those of our world do only after MPI_Finalize. Asking about one
// may start the finding out, so ask again later.
bool others_may_leave();
bool has_left(ProcessIndex process);

}  // namespace mpid
