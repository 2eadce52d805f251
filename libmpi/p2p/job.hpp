// What the layers above may ask of the job that this process belongs to.
#pragma once

#include <string>

#include "mpid/base/rank_wire.hpp"

namespace mpid {

bool engine_started();
bool is_supervised();  // if not, the two questions below are refused

// They make progress while they wait for the answer.
wire::Answer ask_launcher(const wire::Spawn& question);
wire::Answer ask_launcher(const wire::Name& question);

// Ends the whole job, also before the engine has started. `reason` is empty for MPI_Abort. For a fatal error it has the
// function and the cause; whoever prints it adds the rank and the node.
[[noreturn]] void abort_job(int code, const std::string& reason);

}  // namespace mpid
