// CUDA's driver as a test program uses it: the real one or the stand-in, whichever the dynamic linker finds.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "tests/mpi/check.h"

namespace cuda {

using Context = void*;

// The driver is loaded at the first call, as CUDA's runtime does it. Null if it has no such function.
inline void* find(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) check_failed(__FILE__, __LINE__, "dlopen: ", dlerror());
  return dlsym(library, name);
}

// Each argument must have the very type that the function takes.
template <class... Args>
void call(const char* name, Args... args) {
  check_equal(reinterpret_cast<int (*)(Args...)>(find(name))(args...), 0, __FILE__, __LINE__, name);
}

inline Context primary_context(int device) {
  Context context = nullptr;
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, device);
  return context;
}

class Current {
 public:
  explicit Current(Context context) { call("cuCtxPushCurrent_v2", context); }
  Current(const Current&) = delete;
  ~Current() {
    Context context = nullptr;
    call("cuCtxPopCurrent_v2", &context);
  }
};

inline void copy(void* to, const void* from, std::size_t bytes) { call("cuMemcpy", to, from, bytes); }
inline void wait_for_default_stream() { call("cuStreamSynchronize", nullptr); }

enum class Kind : std::uint8_t { device, pooled, managed, pinned };

// These need a current context.
class Memory {
 public:
  explicit Memory(std::size_t bytes, Kind kind = Kind::device) : bytes_(bytes), kind_(kind) {
    if (kind == Kind::device) call("cuMemAlloc_v2", &start_, bytes);
    if (kind == Kind::managed) call("cuMemAllocManaged", &start_, bytes, 1U);
    if (kind == Kind::pinned) call("cuMemHostAlloc", &start_, bytes, 0U);
    if (kind != Kind::pooled) return;
    call("cuMemAllocAsync", &start_, bytes, nullptr);
    wait_for_default_stream();
  }
  template <class T>
  explicit Memory(const std::vector<T>& values, Kind kind = Kind::device) : Memory(values.size() * sizeof(T), kind) {
    cuda::copy(start_, values.data(), bytes_);
  }
  Memory(const Memory&) = delete;
  ~Memory() { call(kind_ == Kind::pinned ? "cuMemFreeHost" : "cuMemFree_v2", start_); }

  std::byte* start() const { return start_; }

  template <class T>
  std::vector<T> values() const {
    std::vector<T> values(bytes_ / sizeof(T));
    cuda::copy(values.data(), start_, bytes_);
    return values;
  }

 private:
  std::byte* start_ = nullptr;
  std::size_t bytes_;
  Kind kind_;
};

}  // namespace cuda
