// How the libraries and symbols of MPIs are called.
#pragma once

#include <string>
#include <string_view>

#include "mpid/protocol/link.pb.h"

namespace mpid {

using Abi = protocol::MpiNeeds::Abi;

// Whose library the file is, in any version and whether or not we have one of that name; NONE if it is no MPI's.
Abi abi_of_library(const std::string& path);

const char* name_of(Abi abi);  // "Open MPI"

// Whether a symbol is named like those of an MPI: its interface in any language, its extensions and its insides.
bool is_mpi_symbol(std::string_view name);

// "MPI::COMM_WORLD" for a symbol of C++, and any other as it is.
std::string demangled_symbol(const std::string& name);

}  // namespace mpid
