// File errors are returned by default, and many programs never look at the code. After a failed MPI_File_set_view or
// seek, such a program would read and write at the old position: often offset 0, on every rank. So those accesses fail
// too. The program will ignore their codes as well, so a warning is printed.
#pragma once

#include <optional>
#include <string>

#include "libmpi/support/function_ref.hpp"

namespace mpid::io {

// The outcome of a call that later accesses depend on.
class Precondition {
 public:
  // Runs that call. If it throws, require() fails until one succeeds, or until forget().
  void establish(FunctionRef<void()> call);
  void forget() { failure_.reset(); }

  void require() const;
  void warn_if_failed() const;  // warns at most once in a process

 private:
  std::optional<std::string> failure_;
};

}  // namespace mpid::io
