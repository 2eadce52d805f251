#include "libmpi/transport/registration_cache.hpp"

#include <algorithm>

namespace mpid::transport {

RegistrationCache::Pin RegistrationCache::find_or_add(std::span<const std::byte> memory, FunctionRef<Pin()> make) {
  if (memory.size() > max_bytes) return nullptr;
  watch_ = UnmapWatch::of_process();
  if (watch_ == nullptr || !watch_->is_up_to_date()) return nullptr;
  drop_unmapped();

  const AddressRange range = AddressRange::of(memory);
  const auto found =
      std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) { return entry.range.covers(range); });
  if (found != entries_.rend()) {
    std::rotate(found.base() - 1, found.base(), entries_.end());
    if (watch_->is_still_watched(range)) return entries_.back().pin;
    drop_if([&](AddressRange each) { return each.overlaps(range); });
  }

  // An entry never reaches beyond its buffer. madvise() reports before it discards, so a neighbour's pages might be
  // pinned between the two.
  if (!watch_->add(range)) return nullptr;
  drop_if([&](AddressRange each) { return range.covers(each); });
  while (entries_.size() == max_entries || bytes_ + range.bytes() > max_bytes) drop_oldest();
  Pin pin = make();
  if (!pin) return nullptr;
  entries_.push_back({range, pin});
  bytes_ += range.bytes();
  return pin;
}

bool RegistrationCache::drop_oldest() {
  if (entries_.empty()) return false;
  bytes_ -= entries_.front().range.bytes();
  entries_.erase(entries_.begin());
  return true;
}

void RegistrationCache::drop_unmapped() {
  watch_->read_unmapped([this](AddressRange gone) { drop_if([&](AddressRange each) { return each.overlaps(gone); }); });
}

void RegistrationCache::drop_if(FunctionRef<bool(AddressRange)> is_dropped) {
  std::erase_if(entries_, [&](const Entry& entry) {
    if (!is_dropped(entry.range)) return false;
    bytes_ -= entry.range.bytes();
    return true;
  });
}

}  // namespace mpid::transport
