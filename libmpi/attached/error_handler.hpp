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
  // It gets the lock held, so that it can make the target's handle, and calls the user's function Unlocked. What it
  // leaves in `code` is what the failed call returns.
  using Callback = std::function<void(Object& target, ErrorCode& code)>;

  explicit ErrorHandler(Action action) : Object(object_kind), action(action) {}
  ErrorHandler(ObjectKind target_kind, Callback callback)
      : Object(object_kind), action(Action::call_user), target_kind(target_kind), callback(std::move(callback)) {}

  // Fails if it was made for another kind of object.
  void require_suits(ObjectKind kind) const;

  const Action action;
  const ObjectKind target_kind{};
  const Callback callback;
};

ErrorHandler& errors_are_fatal();
ErrorHandler& errors_return();

// The base of communicators, windows, files and sessions.
class ErrorTarget : public Object {
 public:
  explicit ErrorTarget(ObjectKind kind, ErrorHandler& handler = errors_are_fatal())
      : Object(kind), error_handler(handler) {}

  Ref<ErrorHandler> error_handler;
};

// Stands for MPI_FILE_NULL, whose handler serves calls that have no file yet, and is what new files start with. It is
// of the kind `file` but no File, and has no handle.
ErrorTarget& null_file();

// Runs the handler of the error's origin, or else of `target`; either must be an ErrorTarget. Without one it is that
// of the default target, and without that the job ends. Returns the code for the call to return.
ErrorCode raise_error(Object* target, const MpiError& error, const char* function) noexcept;

// In the world model this is MPI_COMM_SELF, as since MPI 4.0, once the program has given that a handler. Until then it
// is MPI_COMM_WORLD, which older programs expect.
void set_default_error_target(ErrorTarget* target);

void create_predefined_error_handlers();

}  // namespace mpid::attached
