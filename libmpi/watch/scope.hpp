// All of watching that an entry point needs to know.
#pragma once

#include <cstddef>

namespace mpid::watch {

// Whether calls have an observer. Testing this is all that other jobs pay.
inline constinit bool is_on = false;

struct Caller {
  const void* return_address;
  const void* stack_pointer;
};

struct Call;

// The scope of a watched call. It ends the call for the observers that have begun it.
class CallScope {
 public:
  explicit CallScope(Caller caller);
  CallScope(const CallScope&) = delete;
  ~CallScope();

  void begin();  // once it is described
  void succeed();

 protected:
  Call& call_;

 private:
  std::size_t begun_ = 0;
};

}  // namespace mpid::watch
