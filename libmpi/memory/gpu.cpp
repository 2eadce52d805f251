#include "libmpi/memory/gpu.hpp"

#include <algorithm>

#include "libmpi/memory/allocation.hpp"
#include "libmpi/memory/driver.hpp"
#include "libmpi/memory/kernel.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::memory {
namespace {

const cuda::Driver& driver() { return *loaded_driver(); }

void check(const char* function, cuda::Status status) {
  if (status == cuda::Status::success) return;
  const char* name = nullptr;
  const char* text = nullptr;
  driver().get_error_name(status, &name);
  driver().get_error_string(status, &text);
  fail(ErrorCode::other, "CUDA's {} has failed with error {}, {}: {}", function, static_cast<int>(status),
       name != nullptr ? name : "which has no name", text != nullptr ? text : "unknown");
}

template <class... Args>
void run(const cuda::Call<Args...>& call, std::type_identity_t<Args>... args) {
  check(call.name, call(args...));
}

// One that the program has made already gets no reference of ours, so that the program can end it.
cuda::Context primary_context(int ordinal) {
  int device = 0;
  unsigned flags = 0;
  int is_active = 0;
  cuda::Context context = nullptr;
  run(driver().device_get, &device, ordinal);
  run(driver().primary_context_get_state, device, &flags, &is_active);
  run(driver().primary_context_retain, &context, device);
  if (is_active != 0) run(driver().primary_context_release, device);
  return context;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_gpus() {
  static constinit std::recursive_mutex mutex;
  return std::unique_lock{mutex};
}

// In any other than the relaxed mode, a call of ours would spoil a graph that the program is capturing, in any thread.
class Gpu::Current {
 public:
  explicit Current(const Gpu& gpu) {
    run(driver().context_push, gpu.context_);
    driver().exchange_capture_mode(&capture_mode_);
  }
  Current(const Current&) = delete;
  ~Current() {
    driver().exchange_capture_mode(&capture_mode_);
    cuda::Context ours = nullptr;
    driver().context_pop(&ours);
  }

 private:
  std::unique_lock<std::recursive_mutex> lock_ = lock_gpus();
  unsigned capture_mode_ = cuda::relaxed_capture_mode;
};

// After cudaDeviceReset() a context has its old address, but none of its old contents. Its id tells.
Gpu& Gpu::of(const void* address) {
  static auto& by_id = *new std::map<std::uint64_t, Gpu*>;
  const auto lock = lock_gpus();
  if (const Result<void> usable = driver().library.status(); !usable)
    fail(ErrorCode::other, "a buffer on a GPU takes the driver of CUDA 12 or later: {}", usable.error().message());
  const Allocation allocation = Allocation::at(address);
  if (allocation.bytes == 0) fail(ErrorCode::other, "the buffer at {} has been freed on its GPU", address);
  const cuda::Context context =
      allocation.context != nullptr ? allocation.context : primary_context(allocation.device_ordinal);
  std::uint64_t id = 0;
  run(driver().context_get_id, context, &id);
  Gpu*& gpu = by_id[id];
  if (gpu == nullptr) gpu = new Gpu{context};
  return *gpu;
}

// Our stream neither waits for the program's nor queues behind its kernels.
Gpu::Gpu(cuda::Context context) : context_(context) {
  const Current current{*this};
  int lowest = 0;
  int highest = 0;
  run(driver().get_stream_priority_range, &lowest, &highest);
  run(driver().stream_create, &stream_, cuda::non_blocking_stream, highest);
}

void Gpu::start_copy(std::byte* to, const std::byte* from, std::uint64_t bytes) {
  const Current current{*this};
  run(driver().copy_async, to, from, bytes, stream_);
}

void Gpu::start_kernel(const std::string& name, FunctionRef<std::string()> body, std::uint64_t count,
                       std::span<const std::uint64_t> arguments) {
  const Current current{*this};
  cuda::Function& kernel = kernels_[name];
  if (kernel == nullptr) {
    cuda::Module module = nullptr;
    run(driver().module_load, &module, kernel_text(name, arguments.size(), body()).c_str());
    run(driver().module_get_function, &kernel, module, name.c_str());
  }
  std::array<void*, 1 + max_kernel_arguments> parameters{&count};
  for (std::size_t index = 0; index < arguments.size(); ++index)
    parameters.at(1 + index) = const_cast<std::uint64_t*>(&arguments[index]);
  const unsigned threads = tuning.gpu.threads_of_block;
  const auto blocks = static_cast<unsigned>(std::min<std::uint64_t>((count / threads) + 1, tuning.gpu.max_blocks));
  run(driver().launch, kernel, blocks, 1, 1, threads, 1, 1, 0, stream_, parameters.data(), nullptr);
}

void Gpu::finish() {
  const Current current{*this};
  run(driver().stream_synchronize, stream_);
}

void Gpu::finish_quietly() noexcept {
  try {
    finish();
  } catch (const std::exception&) {  // a stream that has failed does nothing more
  }
}

cuda::Event Gpu::mark() {
  const Current current{*this};
  if (spare_events_.empty()) {
    cuda::Event event = nullptr;
    run(driver().event_create, &event, cuda::event_without_timing);
    spare_events_.push_back(event);
  }
  const cuda::Event event = spare_events_.back();
  run(driver().event_record, event, stream_);
  spare_events_.pop_back();
  return event;
}

bool Gpu::has_passed(cuda::Event mark) {
  const Current current{*this};
  const cuda::Status status = driver().event_query(mark);
  if (status == cuda::Status::not_ready) return false;
  spare_events_.push_back(mark);
  check(driver().event_query.name, status);
  return true;
}

Block Gpu::take(Block::Place place, std::uint64_t bytes) {
  const Current current{*this};
  Block::Memory memory{.place = place, .bytes = SpareBlocks::size_for(bytes)};
  if (const auto spare = spare_[static_cast<int>(place)].take(memory.bytes)) return {*this, *spare};
  place == Block::Place::device
      ? run(driver().allocate, &memory.start, memory.bytes)
      : run(driver().allocate_pinned, &memory.start, memory.bytes, cuda::portable_host_memory);
  memory.id = Allocation::at(memory.start).id;
  return {*this, memory};
}

// The block may outlive the context, as that of a datatype does. Then the driver no longer knows it.
void Gpu::take_back(const Block::Memory& memory) noexcept try {
  const auto lock = lock_gpus();
  const bool is_pinned = memory.place == Block::Place::pinned;
  SpareBlocks& spare = spare_[static_cast<int>(memory.place)];
  spare.add(memory);
  while (const auto oldest =
             spare.take_oldest_beyond(is_pinned ? tuning.gpu.spare_pinned_bytes : tuning.gpu.spare_device_bytes)) {
    if (Allocation::at(oldest->start).id != oldest->id) continue;
    const Current current{*this};
    finish();
    run(is_pinned ? driver().free_pinned : driver().free, oldest->start);
  }
} catch (const std::exception&) {  // the memory goes with its broken context
}

// Memory from a pool has no such attribute, so for that we wait for the default stream each time.
void Gpu::make_synchronous(const void* address) {
  const Current current{*this};
  const unsigned yes = 1;
  if (driver().pointer_set_attribute(&yes, cuda::Attribute::sync_memops, address) != cuda::Status::success)
    run(driver().stream_synchronize, nullptr);
}

cuda::IpcHandle Gpu::ipc_handle_of(const std::byte* start) {
  const Current current{*this};
  cuda::IpcHandle handle{};
  run(driver().ipc_get_handle, &handle, start);
  return handle;
}

std::byte* Gpu::open_ipc(const cuda::IpcHandle& handle) {
  const Current current{*this};
  std::byte* start = nullptr;
  run(driver().ipc_open, &start, handle, cuda::lazy_peer_access);
  return start;
}

void Gpu::close_ipc(std::byte* start) {
  const Current current{*this};
  finish();
  run(driver().ipc_close, start);
}

}  // namespace mpid::memory
