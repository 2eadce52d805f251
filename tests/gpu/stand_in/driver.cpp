// A strict stand-in for libcuda.so.1, with two devices, after NVIDIA's documentation of the driver API.
//
// The CPU faults on its devices' memory, asynchronous work is done as late as possible, and IPC handles cross
// processes. What the documentation leaves undefined ends the process. With STAND_IN_PTX set, it saves each module in
// that folder.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <utility>

#include "tests/gpu/stand_in/device.hpp"

namespace {

using namespace stand_in;
using Kind = Allocation::Kind;

enum Status : std::int32_t {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  invalid_device = 101,
  invalid_context = 201,
  already_mapped = 208,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  context_is_destroyed = 709,
  not_supported = 801,
};

struct IpcHandle {
  std::array<char, 64> bytes;
};

struct Fault {
  int error = 0;
  int successes = 0;
};

constexpr int queries_until_done = 3;

std::mutex lock;
bool is_initialized = false;
std::uint64_t last_context_id = 0;
auto& primary_contexts = *new std::array<Context, 2>;
auto& faults = *new std::map<std::string, Fault>;
thread_local std::vector<Context*> current;
bool is_capturing = false;
thread_local unsigned capture_mode = 0;

void refuse_during_capture(const char* function) {
  constexpr unsigned relaxed = 2;
  if (is_capturing && capture_mode != relaxed) refuse(std::string{function} + " spoils the capture of a graph");
}

Status guarded(const char* function, const auto& work) {
  const std::lock_guard guard{lock};
  if (!is_initialized) return not_initialized;
  if (const auto fault = faults.find(function); fault != faults.end() && fault->second.successes-- <= 0)
    return static_cast<Status>(fault->second.error);
  return work();
}

Status in_context(const char* function, const auto& work) {
  return guarded(function, [&] {
    if (current.empty()) return invalid_context;
    return current.back()->id != 0 ? work(*current.back()) : context_is_destroyed;
  });
}

Status on_primary(const char* function, int device, const auto& work) {
  return guarded(function, [&] {
    if (device < 0 || device >= std::ssize(primary_contexts)) return invalid_device;
    primary_contexts.at(device).device = device;
    work(primary_contexts.at(device));
    return success;
  });
}

template <class Item>
Item& owned(std::list<Item>& items, Item* handle) {
  if (std::ranges::none_of(items, [&](const Item& each) { return &each == handle; }))
    refuse("a handle is not one of the current context");
  return *handle;
}

Stream& stream_in(Context& context, Stream* handle) {
  return handle != nullptr ? owned(context.streams, handle) : context.default_stream;
}

Status give_memory(const char* function, Kind kind, std::byte** start, std::size_t bytes) {
  return in_context(function, [&](Context& context) {
    refuse_during_capture(function);
    const Allocation* made = bytes != 0 ? allocate(kind, context, bytes) : nullptr;
    if (made == nullptr) return bytes != 0 ? out_of_memory : invalid_value;
    *start = made->start;
    return success;
  });
}

// Closing a handle does not wait for the work that uses it.
Status take_memory(const char* function, std::initializer_list<Kind> kinds, const std::byte* start) {
  return in_context(function, [&](Context& context) {
    refuse_during_capture(function);
    Allocation* allocation = allocation_at(start);
    if (allocation == nullptr || allocation->start != start || std::ranges::count(kinds, allocation->kind) == 0)
      refuse(std::string{function} + " of what it cannot free");
    if (allocation->kind != Kind::imported) context.synchronize();
    release(*allocation);
    return success;
  });
}

template <class Value>
void put(void* to, Value value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
}

void describe(const Allocation& allocation, int attribute, void* value) {
  // clang-format off
  switch (attribute) {
    case 1: return put(value, allocation.kind != Kind::pooled ? static_cast<void*>(allocation.context) : nullptr);
    case 2: return put(value, allocation.is_on_device() ? 2U : 1U);
    case 6: return put(value, allocation.is_synchronous ? 1U : 0U);
    case 7: return put(value, allocation.id);
    case 8: return put(value, allocation.kind == Kind::managed ? 1U : 0U);
    case 9: return put(value, allocation.context->device);
    case 10: return put(value, allocation.kind == Kind::device ? 1U : 0U);
    case 11: return put(value, static_cast<void*>(allocation.start));
    case 12: return put(value, allocation.bytes);
    default: refuse("an unknown attribute of a pointer");
  }
  // clang-format on
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void stand_in_count(Counts* copy) {
  const std::lock_guard guard{lock};
  *copy = counts;
}

void stand_in_fail(const char* function, int error, int successes) {
  const std::lock_guard guard{lock};
  error != 0 ? void(faults[function] = {error, successes}) : void(faults.erase(function));
}

Status cuInit(unsigned /*flags*/) {
  const std::lock_guard guard{lock};
  is_initialized = true;
  return success;
}

Status cuGetErrorName(Status error, const char** name) {
  *name = error == illegal_address ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  return *name != nullptr ? success : invalid_value;
}

Status cuGetErrorString(Status error, const char** text) {
  *text = error == illegal_address ? "a kernel has touched what it may not" : nullptr;
  return *text != nullptr ? success : invalid_value;
}

Status cuDeviceGetCount(int* count) {
  return on_primary(__func__, 0, [&](Context& /*context*/) { *count = static_cast<int>(primary_contexts.size()); });
}

Status cuDeviceGet(int* device, int ordinal) {
  return on_primary(__func__, ordinal, [&](Context& /*context*/) { *device = ordinal; });
}

Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return on_primary(__func__, device, [&](Context& context) {
    *flags = 0;
    *is_active = context.id != 0 ? 1 : 0;
  });
}

Status cuDevicePrimaryCtxRetain(Context** handle, int device) {
  return on_primary(__func__, device, [&](Context& context) {
    if (context.id == 0) context.id = ++last_context_id;
    ++context.references;
    *handle = &context;
  });
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
  return on_primary(__func__, device, [](Context& context) {
    if (--context.references == 0) context.end();
  });
}

Status cuDevicePrimaryCtxReset_v2(int device) {
  return on_primary(__func__, device, [](Context& context) { context.end(); });
}

Status cuCtxCreate_v2(Context** handle, unsigned /*flags*/, int device) {
  return on_primary(__func__, device, [&](Context& /*primary*/) {
    current.push_back(*handle = new Context{.device = device, .id = ++last_context_id});
  });
}

Status cuCtxDestroy_v2(Context* context) {
  return guarded(__func__, [&] {
    context->end();
    if (!current.empty() && current.back() == context) current.pop_back();
    return success;
  });
}

Status cuCtxGetId(Context* context, std::uint64_t* id) {
  return guarded(__func__, [&] { return (*id = context->id) != 0 ? success : context_is_destroyed; });
}

Status cuCtxGetCurrent(Context** context) {
  *context = current.empty() ? nullptr : current.back();
  return success;
}

Status cuCtxPushCurrent_v2(Context* context) {
  return guarded(__func__, [&] {
    if (context->id == 0) refuse("a context is made current that has been destroyed");
    current.push_back(context);
    return success;
  });
}

Status cuCtxPopCurrent_v2(Context** context) {
  if (current.empty()) return invalid_context;
  *context = current.back();
  current.pop_back();
  return success;
}

Status cuCtxGetStreamPriorityRange(int* lowest, int* highest) {
  return in_context(__func__, [&](Context& /*context*/) {
    *lowest = 0;
    *highest = -5;
    return success;
  });
}

Status cuStreamCreateWithPriority(Stream** stream, unsigned flags, int /*priority*/) {
  return in_context(__func__, [&](Context& context) {
    if (flags != 1) refuse("a stream would wait for the program's default stream");
    *stream = &context.streams.emplace_back();
    return success;
  });
}

Status cuStreamSynchronize(Stream* stream) {
  return in_context(__func__, [&](Context& context) {
    refuse_during_capture("cuStreamSynchronize");
    stream_in(context, stream).run_all();
    return success;
  });
}

// Nothing is recorded. Only the calls that a capture in the global mode forbids are looked for.
Status cuStreamBeginCapture_v2(Stream* /*stream*/, unsigned /*mode*/) {
  return guarded(__func__, [] { return std::exchange(is_capturing, true) ? invalid_value : success; });
}

Status cuStreamEndCapture(Stream* /*stream*/, void** /*graph*/) {
  return guarded(__func__, [] { return std::exchange(is_capturing, false) ? success : invalid_value; });
}

Status cuThreadExchangeStreamCaptureMode(unsigned* mode) {
  std::swap(*mode, capture_mode);
  return success;
}

Status cuEventCreate(Event** event, unsigned /*flags*/) {
  return in_context(__func__, [&](Context& context) {
    *event = &context.events.emplace_back();
    return success;
  });
}

Status cuEventRecord(Event* event, Stream* handle) {
  return in_context(__func__, [&](Context& context) {
    Stream& stream = stream_in(context, handle);
    owned(context.events, event) = {&stream, stream.done + stream.queued.size()};
    return success;
  });
}

Status cuEventQuery(Event* event) {
  return in_context(__func__, [&](Context& context) {
    if (++owned(context.events, event).queries == queries_until_done) event->stream->run_until(event->position);
    return event->stream->done >= event->position ? success : not_ready;
  });
}

Status cuMemAlloc_v2(std::byte** start, std::size_t bytes) { return give_memory(__func__, Kind::device, start, bytes); }

Status cuMemAllocAsync(std::byte** start, std::size_t bytes, Stream* /*stream*/) {
  return give_memory(__func__, Kind::pooled, start, bytes);
}

Status cuMemAllocManaged(std::byte** start, std::size_t bytes, unsigned /*flags*/) {
  return give_memory(__func__, Kind::managed, start, bytes);
}

Status cuMemHostAlloc(std::byte** start, std::size_t bytes, unsigned /*flags*/) {
  return give_memory(__func__, Kind::pinned, start, bytes);
}

Status cuMemFree_v2(std::byte* start) {
  return take_memory(__func__, {Kind::device, Kind::pooled, Kind::managed}, start);
}

Status cuMemFreeHost(std::byte* start) { return take_memory(__func__, {Kind::pinned}, start); }

Status cuPointerGetAttributes(unsigned count, const int* attributes, void** values, const void* address) {
  return guarded(__func__, [&] {
    const Allocation* allocation = allocation_at(address);
    for (unsigned at = 0; allocation != nullptr && at < count; ++at) describe(*allocation, attributes[at], values[at]);
    return success;
  });
}

Status cuPointerSetAttribute(const unsigned* value, int attribute, const void* address) {
  return guarded(__func__, [&] {
    Allocation* allocation = allocation_at(address);
    if (allocation == nullptr || attribute != 6) return invalid_value;
    if (allocation->kind == Kind::pooled) return not_supported;
    allocation->is_synchronous = *value != 0;
    allocation->context->default_stream.run_all();
    return success;
  });
}

Status cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Stream* stream) {
  return in_context(__func__, [&](Context& context) {
    stream_in(context, stream).queued.emplace_back([=] { copy(to, from, bytes); });
    return success;
  });
}

// From pageable memory to a device, it returns once it has taken the data.
Status cuMemcpy(void* to, const std::byte* from, std::size_t bytes) {
  return in_context(__func__, [&](Context& context) {
    const Allocation* target = allocation_at(to);
    if (target != nullptr && target->is_on_device() && !target->is_synchronous && allocation_at(from) == nullptr) {
      context.default_stream.queued.emplace_back(
          [to, taken = std::vector(from, from + bytes)] { copy(to, taken.data(), taken.size()); });
    } else {
      context.default_stream.run_all();
      copy(to, from, bytes);
    }
    return success;
  });
}

Status cuIpcGetMemHandle(IpcHandle* handle, const std::byte* start) {
  return in_context(__func__, [&](Context& /*context*/) {
    const Allocation* allocation = allocation_at(start);
    if (allocation == nullptr || allocation->kind != Kind::device || allocation->start != start) return invalid_value;
    *handle = {};
    put(handle, allocation->origin);
    return success;
  });
}

Status cuIpcOpenMemHandle_v2(std::byte** start, IpcHandle handle, unsigned flags) {
  return in_context(__func__, [&](Context& context) {
    Allocation::Origin origin;
    std::memcpy(static_cast<void*>(&origin), &handle, sizeof origin);
    if (flags != 1) return invalid_value;
    if (origin.process == ::getpid()) return invalid_context;
    for (const auto& [address, each] : allocations) {
      if (each.context == &context && each.origin.process == origin.process && each.origin.start == origin.start)
        return already_mapped;
    }
    const Allocation* made = allocate(Kind::imported, context, origin.bytes, origin);
    if (made == nullptr) return invalid_handle;
    ++counts.opened_handles;
    *start = made->start;
    return success;
  });
}

Status cuIpcCloseMemHandle(std::byte* start) { return take_memory(__func__, {Kind::imported}, start); }

Status cuModuleLoadData(Kernel** module, const char* text) {
  return in_context(__func__, [&](Context& context) {
    *module = &context.kernels.emplace_back(text);
    if (const char* folder = std::getenv("STAND_IN_PTX"))
      std::ofstream{folder + ("/" + (*module)->name) + ".ptx"} << text;
    return success;
  });
}

Status cuModuleGetFunction(Kernel** function, Kernel* module, const char* name) {
  return in_context(__func__, [&](Context& context) {
    *function = &owned(context.kernels, module);
    return module->name == name ? success : not_found;
  });
}

Status cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned rows, unsigned planes, unsigned threads,
                      unsigned thread_rows, unsigned thread_planes, unsigned /*shared_bytes*/, Stream* stream,
                      std::uint64_t** parameters, void** /*extra*/) {
  return in_context(__func__, [&](Context& context) {
    if (blocks == 0 || threads == 0 || threads > 1024 || rows * planes * thread_rows * thread_planes != 1)
      return invalid_value;
    std::vector<std::uint64_t> arguments(owned(context.kernels, kernel).parameters.size());
    for (std::size_t at = 0; at < arguments.size(); ++at) arguments[at] = *parameters[at];
    stream_in(context, stream).queued.emplace_back([=, device = context.device] {
      run_kernel(*kernel, device, blocks, threads, arguments);
    });
    return success;
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
