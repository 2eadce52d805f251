// What happens when a call fails.
#pragma once

#include <cstdint>
#include <functional>

#include "libmpi/support/error.hpp"
#include "libmpi/support/object.hpp"

namespace mpid::attached {

class ErrorHandler : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::error_handler;
  enum class Action : std::uint8_t { end_job, return_code, call_user };
  // Called with the engine lock held, so that it can make the target's handle. It releases the lock around the user's
  // function. The failed call returns the value that it leaves in `code`.
  using Callback = std::function<void(Object& target, ErrorCode& code)>;

  explicit ErrorHandler(Action action) : Object(object_kind), action(action) {}
  ErrorHandler(ObjectKind target_kind, Callback callback)
      : Object(object_kind), action(Action::call_user), target_kind(target_kind), callback(std::move(callback)) {}

  // Fails if it was made for another kind of object.
  void require_suits(ObjectKind kind) const;

  const Action action;
  const ObjectKind target_kind{};
  Callback callback;
};

ErrorHandler& errors_are_fatal();
// That of the predefined communicators, and of errors before MPI_Init. The launcher may choose it.
ErrorHandler& initial_error_handler();
const char* initial_error_handler_name();
ErrorHandler& errors_return();

// The base of communicators, windows, files and sessions.
class ErrorTarget : public Object {
 public:
  explicit ErrorTarget(ObjectKind kind, ErrorHandler& handler = errors_are_fatal())
      : Object(kind), error_handler(handler) {}

  Ref<ErrorHandler> error_handler;
};

// Holds the error handler of MPI_FILE_NULL, which serves calls that have no file yet and is inherited by new files. Its
// kind is `file`, but it is not a File and has no handle.
ErrorTarget& null_file();

// Runs the error handler of the first of these that is an ErrorTarget: the error's origin, `target`, the default
// target. If none is, the job ends. Returns the code for the call to return.
ErrorCode raise_error(Object* target, const MpiError& error, const char* function) noexcept;

// Whether the call that has raised an error is to end in an exception of Open MPI's C++ classes.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool owes_exception = false;

// The target of errors that belong to no object. It is MPI_COMM_SELF, as MPI 4.0 says, once the program has set a
// handler there. Until then it is MPI_COMM_WORLD, which older programs expect.
void set_default_error_target(ErrorTarget* target);

void create_predefined_error_handlers();

}  // namespace mpid::attached
