// The hints that a communicator knows.
#pragma once

#include "libmpi/comm/communicator.hpp"

namespace mpid::comm {

// The value of mpi_memory_alloc_kinds everywhere.
std::string_view memory_kinds();

// Stores the hints that we know, and ignores the rest.
void apply_hints(Communicator& communicator, const attached::Info& given);
Ref<attached::Info> hints_in_use(const Communicator& communicator);

}  // namespace mpid::comm
