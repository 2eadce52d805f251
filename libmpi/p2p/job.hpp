// What the layers above may ask of the job that this process belongs to.
#pragma once

#include <string>

#include "mpid/base/rank_wire.hpp"

namespace mpid::p2p {

void start_engine();  // does nothing the second time
bool engine_started();

// Returns when every rank of our world has called it. The engine still works afterwards.
void wait_for_world_to_finalize();
// Tells the processes of other worlds that we may now exit, so that they do not take it for a failure.
void leave_other_worlds();
// The same, and it returns only when the ranks of our own world have also received everything that we sent.
void leave_all_worlds();
// While a session is open, other ranks may need this one, and so an abort ends the job even after MPI_Finalize.
void set_has_sessions(bool any);

bool is_supervised();  // if not, the two questions below are refused

// They make progress while they wait for the answer.
wire::Answer ask_launcher(const wire::Spawn& question);
wire::Answer ask_launcher(const wire::Name& question);

// Ends the whole job, also before the engine has started. `reason` is empty for MPI_Abort. For a fatal error it has the
// function and the cause; whoever prints it adds the rank and the node.
[[noreturn]] void abort_job(int code, const std::string& reason);

// The same for a fatal error of the call that this thread is in, whose line the report then has.
[[noreturn]] void abort_for_error(int code, const std::string& reason);

// Ends the job for a mistake that --check has found.
[[noreturn]] void abort_for_finding(const std::string& headline, std::vector<wire::Mention> mentions);

// As abort_job(), but in a job that outlives its ranks only this one ends.
[[noreturn]] void abort_process(int code, const std::string& reason);

// For memory that runs out while messages are under way. The call cannot return an error: a message may be half taken,
// and requests on its stack are still posted.
[[noreturn, gnu::cold]] void abort_for_memory() noexcept;

}  // namespace mpid::p2p
