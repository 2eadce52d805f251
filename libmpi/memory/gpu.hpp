// What we keep in one of the program's CUDA contexts: a stream, kernels and spare memory.
//
// Each call makes that context current only while it runs, and throws an MpiError that names any error of the driver.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "libmpi/memory/block.hpp"
#include "libmpi/memory/cuda.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::memory {

class Gpu {
 public:
  // The one whose context has allocated that address. It is never destroyed, and is not used again once its context is.
  static Gpu& of(const void* address);
  Gpu(const Gpu&) = delete;

  // These two start work on our stream, which does it in order. Either end of a copy may be any memory.
  void start_copy(std::byte* to, const std::byte* from, std::uint64_t bytes);
  // `body` is asked for a kernel's text (kernel.hpp) only the first time that it has this name.
  void start_kernel(const std::string& name, FunctionRef<std::string()> body, std::uint64_t count,
                    std::span<const std::uint64_t> arguments);
  void finish();  // waits for all of that
  void finish_quietly() noexcept;

  // Tells, without waiting, when the work so far is done. Ask until the answer is yes, or it throws.
  cuda::Event mark();
  bool has_passed(cuda::Event mark);

  Block take(Block::Place place, std::uint64_t bytes);

  void make_synchronous(const void* address);  // see take_if_on_gpu()

  cuda::IpcHandle ipc_handle_of(const std::byte* start);
  std::byte* open_ipc(const cuda::IpcHandle& handle);
  void close_ipc(std::byte* start);

 private:
  friend class Block;
  class Current;

  explicit Gpu(cuda::Context context);
  void take_back(const Block::Memory& memory) noexcept;

  cuda::Context context_;
  cuda::Stream stream_ = nullptr;
  std::map<std::string, cuda::Function> kernels_;
  std::vector<cuda::Event> spare_events_;
  SpareBlocks spare_[2];  // by Block::Place
};

// Guards all of this folder's state, since a file access goes on without the engine's lock.
std::unique_lock<std::recursive_mutex> lock_gpus();

}  // namespace mpid::memory
