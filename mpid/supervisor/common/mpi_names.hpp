// The names of MPIs' libraries and symbols.
#pragma once

#include <string>
#include <string_view>

#include "mpid/protocol/link.pb.h"

namespace mpid {

using Abi = protocol::MpiNeeds::Abi;

// The MPI that a library file belongs to, in any version, or NONE. We need not have a library of that name.
Abi abi_of_library(const std::string& path);

const char* name_of(Abi abi);  // "Open MPI"

// Whether a symbol is named like one of an MPI: its interface in any language, its extensions or its internals.
bool is_mpi_symbol(std::string_view name);

// "MPI::COMM_WORLD" for a symbol of C++, and any other as it is.
std::string demangled_symbol(const std::string& name);

}  // namespace mpid
