// The part of CUDA's driver API that we use. It is declared here, so that building takes no toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "mpid/base/shared_library.hpp"

namespace mpid::memory::cuda {

inline constexpr const char* soname = "libcuda.so.1";

enum class Status : std::int32_t { success = 0, not_ready = 600 };

enum class Attribute : std::int32_t {
  context = 1,
  memory_type = 2,
  sync_memops = 6,
  buffer_id = 7,
  is_managed = 8,
  device_ordinal = 9,
  is_ipc_capable = 10,
  range_start = 11,
  range_size = 12,
};

using Context = struct OpaqueContext*;
using Event = struct OpaqueEvent*;
using Function = struct OpaqueFunction*;
using Module = struct OpaqueModule*;
using Stream = struct OpaqueStream*;  // null is the context's default stream

struct IpcHandle {
  std::array<char, 64> bytes;
};

inline constexpr unsigned device_memory_type = 2;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned portable_host_memory = 1;
inline constexpr unsigned lazy_peer_access = 1;
inline constexpr unsigned relaxed_capture_mode = 2;

// A function of the driver, with the name that an error is to show.
template <class... Args>
struct Call {
  const char* name;
  Status (*function)(Args...);

  Status operator()(Args... args) const { return function(args...); }
};

// Addresses are unified, so one on a device is passed as any other.
struct Driver {
  struct Importer {
    template <class... Args>
    operator Call<Args...>() const {
      return {name, library.find<Status (*)(Args...)>(name)};
    }
    SharedLibrary& library;
    const char* name;
  };
  Importer import(const char* name) { return {library, name}; }

  SharedLibrary library{soname};

  Call<Status, const char**> get_error_name = import("cuGetErrorName");
  Call<Status, const char**> get_error_string = import("cuGetErrorString");
  Call<unsigned, const Attribute*, void**, const void*> pointer_get_attributes = import("cuPointerGetAttributes");
  Call<const void*, Attribute, const void*> pointer_set_attribute = import("cuPointerSetAttribute");

  Call<int*, int> device_get = import("cuDeviceGet");
  Call<int, unsigned*, int*> primary_context_get_state = import("cuDevicePrimaryCtxGetState");
  Call<Context*, int> primary_context_retain = import("cuDevicePrimaryCtxRetain");
  Call<int> primary_context_release = import("cuDevicePrimaryCtxRelease_v2");
  Call<Context, std::uint64_t*> context_get_id = import("cuCtxGetId");
  Call<Context> context_push = import("cuCtxPushCurrent_v2");
  Call<Context*> context_pop = import("cuCtxPopCurrent_v2");
  Call<int*, int*> get_stream_priority_range = import("cuCtxGetStreamPriorityRange");
  Call<unsigned*> exchange_capture_mode = import("cuThreadExchangeStreamCaptureMode");

  Call<Stream*, unsigned, int> stream_create = import("cuStreamCreateWithPriority");
  Call<Stream> stream_synchronize = import("cuStreamSynchronize");
  Call<Event*, unsigned> event_create = import("cuEventCreate");
  Call<Event, Stream> event_record = import("cuEventRecord");
  Call<Event> event_query = import("cuEventQuery");

  Call<std::byte**, std::size_t> allocate = import("cuMemAlloc_v2");
  Call<std::byte*> free = import("cuMemFree_v2");
  Call<std::byte**, std::size_t, unsigned> allocate_pinned = import("cuMemHostAlloc");
  Call<std::byte*> free_pinned = import("cuMemFreeHost");
  Call<std::byte*, const std::byte*, std::size_t, Stream> copy_async = import("cuMemcpyAsync");

  Call<IpcHandle*, const std::byte*> ipc_get_handle = import("cuIpcGetMemHandle");
  Call<std::byte**, IpcHandle, unsigned> ipc_open = import("cuIpcOpenMemHandle_v2");
  Call<std::byte*> ipc_close = import("cuIpcCloseMemHandle");

  Call<Module*, const char*> module_load = import("cuModuleLoadData");
  Call<Function*, Module, const char*> module_get_function = import("cuModuleGetFunction");
  Call<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**, void**> launch =
      import("cuLaunchKernel");
};

}  // namespace mpid::memory::cuda
