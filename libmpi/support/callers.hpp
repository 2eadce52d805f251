// Where in the program MPI was called. mpid-stacks turns the addresses into lines.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/base/rank_wire.hpp"

namespace mpid::inline support {

// It has no file if the address is in none.
wire::CodeAddress locate_code(std::uintptr_t address);

bool is_part_of_mpi(const wire::CodeAddress& code);
// Whether that code calls MPI for a Python program, whose own line then says more.
bool is_in_mpi4py(const wire::CodeAddress& code);

// The innermost few call sites on this thread's stack that lie outside MPI's libraries. To ask Python means to let go
// of our lock and wait for the interpreter's.
std::vector<wire::CodeAddress> find_callers(bool may_ask_python);

}  // namespace mpid::inline support
