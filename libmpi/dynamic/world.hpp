// The predefined objects of this layer and those below it, through the life of the process.
#pragma once

namespace mpid::dynamic {

// At load: the error handlers, MPI_GROUP_EMPTY and MPI_INFO_ENV.
void create_predefined_comm_objects();

// In MPI_Init, once the engine runs. A spawned world connects to its parent here.
void create_world_communicators();

// First in MPI_Finalize: deletes the attributes of MPI_COMM_SELF and MPI_COMM_WORLD, and parts from other worlds.
void finalize_world_communicators();

// Last in MPI_Finalize.
void destroy_world_communicators();

// Waits until those that we are connected to have left too, and the jobs that we started ourselves have ended. It is
// part of finalize_world_communicators(), and ends the last session of a process that is not in the world model.
void end_connections();

}  // namespace mpid::dynamic
