// A process may exit in good order while another still waits for it: one of another world, or one of ours if a session
// is used after MPI_Finalize. No supervisor sees anything wrong in that, so the rank that waits ends the job.
#pragma once

#include "libmpi/p2p/needs.hpp"

namespace mpid::dynamic {

void end_job_if_partner_has_left(p2p::Explain explain);  // for check_long_wait

}  // namespace mpid::dynamic
