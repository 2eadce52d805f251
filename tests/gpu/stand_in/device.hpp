// The stand-in's contexts, streams and memory. One lock, which each entry point takes, guards all of it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>

#include "tests/gpu/stand_in/controls.hpp"
#include "tests/gpu/stand_in/ptx.hpp"

namespace stand_in {

struct Context;

// Work is done only when somebody waits for it, which is as late as a device may do it.
struct Stream {
  void run_until(std::uint64_t count);
  void run_all() { run_until(done + queued.size()); }

  std::deque<std::function<void()>> queued;
  std::uint64_t done = 0;
};

struct Event {
  Stream* stream = nullptr;
  std::uint64_t position = 0;
  int queries = 0;
};

// The handles of what it owns are valid only while it is current.
struct Context {
  void synchronize();
  void end();

  int device = 0;
  std::uint64_t id = 0;  // 0 while it does not exist
  int references = 0;    // of a primary one
  Stream default_stream;
  std::list<Stream> streams;
  std::list<Event> events;
  std::list<Kernel> kernels;
};

struct Allocation {
  enum class Kind : std::uint8_t { device, pooled, imported, managed, pinned };
  // Who has exported it. This is the content of an IPC handle.
  struct Origin {
    pid_t process = 0;
    int file = -1;
    std::uint64_t id = 0;
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
  };

  bool is_on_device() const { return kind != Kind::pinned; }

  Kind kind{};
  Context* context = nullptr;
  std::uint64_t id = 0;
  std::byte* start = nullptr;  // which the CPU cannot touch, unless it is managed or pinned
  std::uint64_t bytes = 0;
  std::byte* contents = nullptr;
  Origin origin;
  bool is_synchronous = false;
};

inline Counts counts;
inline std::map<const std::byte*, Allocation>& allocations = *new std::map<const std::byte*, Allocation>;  // by start

Allocation* allocation_at(const void* address);
// An imported one needs its origin. Null if that is gone, or there is no memory.
Allocation* allocate(Allocation::Kind kind, Context& context, std::uint64_t bytes,
                     const Allocation::Origin& origin = {});
void release(Allocation& allocation);

void copy(void* to, const void* from, std::size_t bytes);
void run_kernel(const Kernel& kernel, int device, unsigned blocks, unsigned threads,
                const std::vector<std::uint64_t>& arguments);

}  // namespace stand_in
