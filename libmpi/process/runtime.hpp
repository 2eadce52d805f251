// The life of MPI in this process: the world model and the sessions model over one engine.
//
// The engine starts with the first of them and runs until the process exits, so either may follow the other.
#pragma once

#include <cstdint>

namespace mpid::process {

enum class ThreadLevel : std::uint8_t { single, funneled, serialized, multiple };

void initialize_world(ThreadLevel level);
void finalize_world();
bool world_initialized();  // stays true after finalize_world()
bool world_finalized();
ThreadLevel world_thread_level();
bool is_main_thread();

void begin_session();
void end_session();
int open_session_count();

}  // namespace mpid::process
