// Keeps a device's registrations of the program's memory beyond one transfer.
//
// A registration holds on to its pages. If the program unmaps them and gets others at that address, the device would go
// on using the old ones, and deliver wrong data in silence. So only what UnmapWatch can vouch for is kept.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libmpi/transport/remote_memory.hpp"
#include "libmpi/transport/unmap_watch.hpp"

namespace mpid::transport {

// A process has one at a time. What it drops lives on for as long as a transfer uses it.
class RegistrationCache {
 public:
  using Pin = std::shared_ptr<const Region::Pin>;

  // Past either, the entry that has been unused the longest is dropped.
  static constexpr std::size_t max_entries = 1024;
  static constexpr std::uint64_t max_bytes = 256 << 20;

  // One that covers `memory`. `make` must pin it for writing, so that the pages are the process's own and not copied
  // later. The result is null if that fails, or if this memory cannot be cached.
  Pin find_or_add(std::span<const std::byte> memory, FunctionRef<Pin()> make);

  // Lets go of pages that the program has freed. It costs nothing if there are none.
  void tidy() {
    if (watch_ != nullptr && watch_->has_unread()) drop_unmapped();
  }
  bool drop_oldest();  // returns false if it is empty

 private:
  struct Entry {
    AddressRange range;
    Pin pin;
  };

  void drop_unmapped();
  void drop_if(FunctionRef<bool(AddressRange)> is_dropped);

  UnmapWatch* watch_ = nullptr;
  std::vector<Entry> entries_;  // the latest used is the last
  std::uint64_t bytes_ = 0;
};

}  // namespace mpid::transport
