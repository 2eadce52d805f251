// Requests that the user has freed before they completed. The program may reuse their buffers once it has disconnected
// the communicator or finalized the session or MPI, so those calls wait for them.
#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::messaging {

using WhichCommunicators = FunctionRef<bool(const comm::Communicator&)>;

void complete_freed_requests(WhichCommunicators which);

// The same for a process that will start nothing more on those communicators. Many programs finalize with a freed
// receive that nothing will match, so such requests are cancelled once their partners are finalizing too:
//
//   rank -> partner   question   an empty message
//   rank <- partner   answer     an empty message, sent once the partner is finalizing, after all its other messages
void complete_or_cancel_freed_requests(WhichCommunicators which);

}  // namespace mpid::messaging
