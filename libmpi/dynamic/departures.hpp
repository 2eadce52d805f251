// A process may exit normally while another still waits for it. That happens between worlds, and within one if a
// session is used after MPI_Finalize. No supervisor sees a failure there, so the rank that waits ends the job.
#pragma once

#include "libmpi/p2p/needs.hpp"

namespace mpid::dynamic {

void end_job_if_partner_has_left(p2p::Explain explain);  // for check_long_wait

}  // namespace mpid::dynamic
