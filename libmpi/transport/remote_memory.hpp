// Copies from and to the memory of other processes, which take no part in them. The kernel does that within a node
// (shm/kernel_memory.hpp), and a network's device between nodes.
//
// The owner exposes a region and sends its address. Another process then reads or writes it, or applies atomics to it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "libmpi/support/buffer.hpp"
#include "libmpi/transport/process_id.hpp"
#include "mpid/base/vitals.hpp"

namespace mpid::transport {

// A location in an exposed region. Trivially copyable, so it is sent as bytes.
struct RemoteAddress {
  std::uint64_t address = 0;  // 0 for none
  std::uint64_t key = 0;
  std::array<std::uint32_t, 2> more_keys{};  // for a fabric that has one for each of its ports

  explicit operator bool() const { return address != 0; }
  RemoteAddress operator+(std::uint64_t offset) const { return {address + offset, key, more_keys}; }
};

// An operation on an aligned 64-bit word.
struct Atomic {
  enum class Kind : std::uint8_t {
    load,  // It must not write, as adding 0 would: a processor may be changing the word.
    add,
    compare_and_swap,
  };

  Kind kind{};
  std::uint64_t operand = 0;   // what is added, or swapped in
  std::uint64_t expected = 0;  // what is compared
};

// Memory of ours that other processes may reach for as long as this lives.
struct Region {
  // What a device has to hold meanwhile.
  struct Pin {
    virtual ~Pin() = default;
  };

  RemoteAddress start;  // none if the memory could not be exposed
  std::unique_ptr<Pin> pin;
};

class RemoteMemory {
 public:
  enum class Copier : std::uint8_t {
    processor,  // A copy ends within its call, and takes contiguous buffers only. Exposing is free, and keys are 0.
    device,     // A copy goes on in the background, and ends in a later poll.
  };
  enum class Rights : std::uint8_t { read, read_and_write };
  using Done = std::function<void(bool succeeded)>;

  const Copier copier;
  const TransportKind transport;          // whose counter of bytes applies
  const std::uint64_t min_message_bytes;  // a shorter message travels faster in frames

  // Whether copies may be started. Once it is true, it stays so. Ask the processor only about a process that has been
  // heard from.
  virtual bool reaches(ProcessIndex process) = 0;

  virtual Region expose(std::span<const std::byte> memory, Rights rights) = 0;

  // Both copy the whole of our buffer, which is not empty, and then call `done`. Copies to one process end in the order
  // of their starts. What was written is sure to be in the other's memory only once a later read has ended.
  virtual void read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) = 0;
  virtual void write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) = 0;

  // Whether our regions with the right to write take atomics too.
  virtual bool has_atomics() const { return false; }
  // Whether atomics may be started. Once it is true, it stays so. Asking may begin to make it true.
  virtual bool reaches_with_atomics(ProcessIndex /*process*/) { return false; }
  // Stores what the word held in `found`, and then calls `done`. Atomics to one process take effect in the order of
  // their starts, also on different words and regions, but in no order with copies. They are atomic against those of
  // all processes, and need not be against the owner's processor.
  virtual void apply(ProcessIndex /*process*/, const Atomic& /*atomic*/, RemoteAddress /*word*/,
                     std::uint64_t& /*found*/, const Done& done) {
    done(false);
  }

  // Whether that process waits in MPI just now, and so would soon do a part of a copy. It is only a guess.
  virtual bool is_waiting(ProcessIndex /*process*/) const { return true; }

  // Whether a read between these two addresses would be much slower than others.
  virtual bool is_slow_between(const std::byte* /*into*/, RemoteAddress /*from*/) const { return false; }

 protected:
  RemoteMemory(Copier copier, TransportKind transport, std::uint64_t min_message_bytes)
      : copier(copier), transport(transport), min_message_bytes(min_message_bytes) {}
  ~RemoteMemory() = default;
};

}  // namespace mpid::transport
