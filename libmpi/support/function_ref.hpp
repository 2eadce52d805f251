#pragma once

#include <utility>

namespace mpid::inline support {

template <class Signature>
class FunctionRef;

// Refers to a callable that outlives it: a parameter type that costs no allocation and no template.
template <class Return, class... Args>
class FunctionRef<Return(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Return {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Return operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Return (*call_)(const void*, Args...);
};

}  // namespace mpid::inline support
