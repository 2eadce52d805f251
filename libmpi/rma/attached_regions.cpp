#include "libmpi/rma/attached_regions.hpp"

#include "libmpi/rma/access.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::rma {

void AttachedRegions::attach(const void* base, Count bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(base);
  if (bytes == 0) {
    empty_.insert(start);
    return;
  }
  const std::uintptr_t end = start + bytes;
  if (end < start) fail(ErrorCode::size, "{} bytes at {} reach past the end of memory", bytes, base);
  const auto after = end_by_start_.lower_bound(end);
  if (after != end_by_start_.begin() && std::prev(after)->second > start) {
    fail(ErrorCode::rma_attach, "the {} bytes at {} overlap memory that is attached already", bytes, base);
  }
  end_by_start_.emplace(start, end);
}

void AttachedRegions::detach(const void* base) {
  const auto start = reinterpret_cast<std::uintptr_t>(base);
  if (const auto empty = empty_.find(start); empty != empty_.end()) {
    empty_.erase(empty);
  } else if (end_by_start_.erase(start) == 0) {
    fail(ErrorCode::base, "no memory was attached at {}", base);
  }
}

bool AttachedRegions::cover(const Buffer& data) const {
  const auto base = reinterpret_cast<std::uintptr_t>(data.base);
  const datatype::Datatype::Span span = span_of(data);
  if (cover(base + span.offset, span.bytes)) return true;
  if (data.is_contiguous()) return false;
  // The gaps of a type need not be attached.
  bool covered = true;
  datatype::type_of(data)->for_each_run(0, static_cast<Count>(data.bytes), [&](Count offset, Count bytes) {
    covered = covered && cover(base + offset, bytes);
  });
  return covered;
}

bool AttachedRegions::cover(std::uintptr_t start, std::uint64_t bytes) const {
  const std::uintptr_t end = start + bytes;
  auto region = end_by_start_.upper_bound(start);
  if (end < start || region == end_by_start_.begin()) return false;
  std::uintptr_t reached = std::prev(region)->second;
  for (; reached < end && region != end_by_start_.end() && region->first == reached; ++region) reached = region->second;
  return reached >= end;
}

}  // namespace mpid::rma
