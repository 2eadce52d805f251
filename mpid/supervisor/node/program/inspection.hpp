// What a program asks of an MPI, read from its ELF file and those of its libraries.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "mpid/protocol/link.pb.h"
#include "mpid/supervisor/node/program/environment.hpp"
#include "mpid/supervisor/node/program/executable.hpp"

namespace mpid {

struct Inspection {
  protocol::MpiNeeds needs;
  bool escapes_search_path = false;      // LD_LIBRARY_PATH would not bring it to our libraries, or may not
  protocol::MpiNeeds::Abi by_name{};     // of the "libmpi.so" that it may load
  bool lacks_mpich_classes = false;      // their library, which it names or may name, is not to be found
  std::uint64_t thread_local_bytes = 0;  // of its libraries
};

// It may block. A file that cannot be read counts as a script. The error is for a program that names two MPIs.
Result<Inspection> inspect_program(const std::string& name, std::span<const std::string> arguments,
                                   const Executable& executable, int directory, const Environment& environment);

}  // namespace mpid
