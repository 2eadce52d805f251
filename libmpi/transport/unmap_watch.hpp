// The kernel's word on which addresses have lost their pages: by munmap, mremap, madvise, brk, or an mmap on top.
//
// It comes from a userfaultfd that asks for those events and for no faults, which takes no privilege. The kernel holds
// the thread that unmaps until its event is read. So a thread of ours reads them, for as long as the process lives.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/mapping.hpp"
#include "mpid/base/fd.hpp"

namespace mpid::transport {

struct AddressRange {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  static AddressRange of(std::span<const std::byte> memory) {
    const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
    return {start, start + memory.size()};
  }
  std::uint64_t bytes() const { return end - start; }
  bool covers(AddressRange other) const { return start <= other.start && other.end <= end; }
  bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }
};

// It has one user at a time.
class UnmapWatch {
 public:
  static constexpr std::size_t max_unread_ranges = 256;  // past that, all addresses count as unmapped

  // Starts with the first call. Null if the kernel is too old, or does not allow it.
  static UnmapWatch* of_process();

  // Returns false if the range could lose its pages without an event, as that of a file or of shared memory can.
  bool add(AddressRange range);

  // False while another thread is unmapping something. Its addresses may be in new use before its event is read.
  bool is_up_to_date() const;
  // For a pinned range that has had no event. False if shmat() has put a segment on top of it, for which there is none.
  bool is_still_watched(AddressRange range) const;
  bool has_unread() const { return has_unread_.load(std::memory_order_relaxed); }  // only a hint
  void read_unmapped(FunctionRef<void(AddressRange)> visit);

 private:
  bool start();
  bool subscribe(AddressRange mappings) const;
  void record_events();
  void record(AddressRange range);

  Fd events_;
  Mapping own_page_;
  std::atomic<bool> has_unread_ = false;

  // Whoever holds it must not allocate or free: the thread that waits for its event may hold the allocator's lock.
  std::mutex mutex_;
  std::array<AddressRange, max_unread_ranges> unread_;
  std::size_t unread_count_ = 0;
};

}  // namespace mpid::transport
