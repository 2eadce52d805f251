// What the bindings share about the functions that users hand to MPI.
#pragma once

#include <algorithm>
#include <limits>

#include "libmpi/bindings/type_results.hpp"
#include "libmpi/op/op.hpp"

namespace mpid::bindings {

// What this thread last made an operation, error handler or key from. MPICH's C++ classes say only afterwards how
// those are to be called (foreign/cxx_classes.cpp).
struct GivenCallbacks {
  void* function = nullptr;
  void* delete_function = nullptr;
  void* extra_state = nullptr;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local GivenCallbacks given_last;

// Calls function(in, inout, length, type), several times if the count does not fit a `Length`.
template <class Length>
op::Op::UserFunction reduction_by(auto function) {
  return [function](const void* in, void* inout, Count count, const datatype::Datatype& type) {
    constexpr Count most = std::numeric_limits<Length>::max();
    const TemporaryTypeHandle lent{type};
    const Unlocked unlocked;
    for (Count done = 0; done < count; done += std::min(count - done, most)) {
      const Count offset = done * type.extent();
      function(datatype::Datatype::displaced(in, offset), datatype::Datatype::displaced(inout, offset),
               static_cast<Length>(std::min(count - done, most)), lent.handle());
    }
  };
}

}  // namespace mpid::bindings
