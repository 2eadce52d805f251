// Creates and destroys the predefined communicators, groups, info objects and error handlers.
#pragma once

namespace mpid::dynamic {

// At load: the error handlers, MPI_GROUP_EMPTY and MPI_INFO_ENV.
void create_predefined_comm_objects();

// In MPI_Init, once the engine runs. A spawned world connects to its parent here.
void create_world_communicators();

// First in MPI_Finalize: deletes the attributes of MPI_COMM_SELF and MPI_COMM_WORLD, and disconnects from other worlds.
void finalize_world_communicators();

// Last in MPI_Finalize.
void destroy_world_communicators();

// Waits until all connected processes have disconnected too, and the jobs that we started ourselves have ended. It is
// called by finalize_world_communicators(), and when a process that is not in the world model ends its last session.
void end_connections();

}  // namespace mpid::dynamic
