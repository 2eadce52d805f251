// How a mistake is worded and reported.
#pragma once

#include <string>
#include <vector>

#include "libmpi/watch/call.hpp"

namespace mpid::check {

// "rank 0: MPI_Send", then `details`, and where it was called. Ranks are those of the world.
wire::Mention mention(watch::SiteIndex site, std::string_view details);

std::string describe_data(const watch::Part& part);  // " of 4 MPI_INT"
// The same, and for a message " to rank 1 with tag 7".
std::string describe(const watch::Operation& operation, const watch::Part& part);
std::string describe_rank(const comm::Communicator& communicator, int rank);
std::string describe(const comm::Communicator& communicator);  // " on MPI_COMM_WORLD", or nothing without a name

[[noreturn]] void report(const std::string& headline, std::vector<wire::Mention> mentions);

}  // namespace mpid::check
