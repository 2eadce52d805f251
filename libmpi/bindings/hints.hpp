// Info objects as arguments and results.
#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/attached/info.hpp"

namespace mpid::bindings {

inline const attached::Info& checked_hints(MPI_Info info) {
  return info == MPI_INFO_NULL ? attached::no_hints() : checked<attached::Info>(info);
}

inline void give_info(const Ref<attached::Info>& info, MPI_Info* out) {
  required(out, "the new info object");
  *out = new_handle<MPI_Info>(*info);
}

}  // namespace mpid::bindings
