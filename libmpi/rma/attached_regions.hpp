#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::rma {

// The memory that this process has attached to a dynamic window.
class AttachedRegions {
 public:
  void attach(const void* base, Count bytes);
  void detach(const void* base);

  bool cover(const Buffer& data) const;

 private:
  bool cover(std::uintptr_t start, std::uint64_t bytes) const;

  std::map<std::uintptr_t, std::uintptr_t> end_by_start_;
  std::multiset<std::uintptr_t> empty_;  // regions of size 0, which may overlap others but must be detached too
};

}  // namespace mpid::rma
