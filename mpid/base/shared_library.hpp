// A library that is loaded on first use, so that the processes which never need it start faster.
#pragma once

#include <dlfcn.h>

#include <string>

#include "mpid/base/result.hpp"

// Declares a member that points to the function `name` of the SharedLibrary member `library`.
#define MPID_IMPORT(name) decltype(&::name) name = library.find<decltype(&::name)>(#name)

namespace mpid {

class SharedLibrary {
 public:
  explicit SharedLibrary(const char* soname) : handle_(::dlopen(soname, RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) failure_ = ::dlerror();
  }

  template <class Function>
  Function find(const char* name) {
    if (handle_ == nullptr) return nullptr;
    void* address = ::dlsym(handle_, name);
    if (address == nullptr) failure_ = fmt::format("it has no function {}", name);
    return reinterpret_cast<Function>(address);
  }

  // Whether the library and every function asked for were found.
  Result<void> status() const {
    if (failure_.empty()) return {};
    return Error{failure_};
  }

 private:
  void* handle_;  // never closed
  std::string failure_;
};

}  // namespace mpid
