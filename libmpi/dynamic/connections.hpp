// Connections: the user's communicators that contain processes of other worlds.
//
// A process must not exit while others may still need it. So each member starts a barrier on such a communicator when
// it frees or disconnects it, or else when it finalizes, and it finalizes only when all those barriers are done.
//
// But a loss or revocation may fail a constructor at only some members, which then never start that barrier. So after
// one, a job that outlives its ranks awaits only the barriers with other jobs.
#pragma once

#include "libmpi/comm/communicator.hpp"

namespace mpid::dynamic {

// Both do nothing for a communicator within our world, and neither waits.
void add_connection(comm::Communicator& communicator);
void leave_connection(comm::Communicator& communicator);

// For one that was made through a port or socket, whose peers may be of another job.
void note_strangers(const comm::Communicator& connection);

// Returns when all members have left the communicator, each with its freed requests complete.
void disconnect(comm::Communicator& communicator);

bool disconnect_all();  // returns whether all barriers are done

// The connection to the group that spawned this world; null if there is none, or the user has left it.
comm::Communicator* parent_communicator();
void set_parent_communicator(comm::Communicator& communicator);

}  // namespace mpid::dynamic
