// The processes that this one knows. All of this needs the engine to have started.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/transport/process_id.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::transport {
class RemoteMemory;
}

namespace mpid::p2p {

// Our rank, the node of each rank, the job's settings and so on.
const wire::Welcome& welcome();
transport::ProcessIndex own_process();
std::uint32_t world_size();

transport::ProcessId id_of(transport::ProcessIndex process);
std::optional<transport::ProcessIndex> find_process(transport::ProcessId id);

// Every process of a world gives the same answer for its members. Each process of another world counts as a node.
std::uint32_t node_of(transport::ProcessIndex process);
// Whether it is this process, or messages reach it through shared memory.
bool shares_memory(transport::ProcessIndex process);
TransportKind transport_to(transport::ProcessIndex process);  // of the next frame
// Null unless this process has a device that reads and writes the memory of others.
transport::RemoteMemory* device_memory();
// What copies to and from that process: that device, the kernel, or nothing.
transport::RemoteMemory* remote_memory_of(transport::ProcessIndex process);

// Processes of different worlds meet by their endpoints. Asking for our own opens a listening socket. A process that
// has our endpoint may send to us before we have learnt of it.
transport::EndpointAddress own_endpoint();
transport::ProcessIndex learn_process(const transport::EndpointAddress& endpoint);

// While a process of another world is held, losing it ends our job. Holds are counted; those of our world do nothing.
void hold_process(transport::ProcessIndex process);
void drop_process(transport::ProcessIndex process);

// Whether a process has exited in good order, which those of our world do only after MPI_Finalize. Asking may open the
// connection that tells, so ask again later.
bool others_may_leave();
bool has_left(transport::ProcessIndex process);

}  // namespace mpid::p2p
