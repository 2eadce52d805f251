// Requests that the user has freed while they were under way. Their buffers are the program's again only once a call
// has ended the communicator, the session or MPI, so those calls wait for them.
#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::messaging {

using WhichCommunicators = FunctionRef<bool(const comm::Communicator&)>;

void complete_freed_requests(WhichCommunicators which);

// The same for a process that starts nothing more on them. Many programs finalize with a freed receive that nothing
// will match, so such requests are cancelled once their partners have got this far too:
//
//   rank -> partner   question   an empty message
//   rank <- partner   answer     another, once the partner is here; it follows all of the partner's messages
void complete_or_cancel_freed_requests(WhichCommunicators which);

}  // namespace mpid::messaging
