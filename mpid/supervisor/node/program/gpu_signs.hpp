// What shows that a program uses a GPU. It may then hand MPI a buffer on the device, which our library reads only on
// NVIDIA's, and that is not yet proved on a real one.
//
// Whether its own MPI can is not asked: that depends on plug-ins of the MPI, of UCX and of libfabric that are found
// only at run time, and keeping an MPI that cannot does no harm. Each function returns the sign, or nothing.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mpid/supervisor/node/elf/loaded_files.hpp"
#include "mpid/supervisor/node/program/environment.hpp"

namespace mpid {

// A GPU library, recognised by its file name.
std::string gpu_library_among(std::span<const LoadedFile> files);

// Device code, or a runtime that is linked statically or loaded later. It may block.
std::string gpu_code_in(const LoadedFile& file, bool is_program, int directory);

// A variable that turns an MPI's GPU support on.
std::string gpu_variable_in(const Environment& environment);

// `module` is a name in an import of Python or Julia, and `script` is the whole text.
bool is_gpu_module(std::string_view module, std::string_view script);

}  // namespace mpid
