// The memory of a window, as one of its ranks sees it.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/rma/attached_regions.hpp"
#include "libmpi/rma/locks.hpp"
#include "libmpi/support/mapping.hpp"
#include "libmpi/transport/remote_memory.hpp"

namespace mpid::rma {

enum class WindowFlavor : std::uint8_t { create, allocate, dynamic, shared };

// What one rank asks for.
struct WindowShape {
  WindowFlavor flavor{};
  void* base = nullptr;  // only to create
  Count bytes = 0;
  Count displacement_unit = 1;
  bool may_leave_gaps = false;  // between the parts of a shared window
};

struct Part {
  std::byte* base = nullptr;  // null unless it is mapped here
  Count bytes = 0;
  Count displacement_unit = 1;
  PartLocks* locks = nullptr;       // null unless we work on it ourselves, without its owner
  transport::RemoteAddress remote;  // where our device reaches it, if it does

  bool is_direct() const { return locks != nullptr; }
};

// We always access our own part directly, and so the allocated parts of the ranks that share memory with us, unless we
// cannot get their file.
class WindowMemory {
 public:
  // Collective. It fails on all ranks or on none.
  WindowMemory(comm::Communicator& communicator, const WindowShape& shape);

  const Part& operator[](int rank) const { return parts_[rank]; }
  const Part& own() const { return parts_[communicator_.rank()]; }
  bool all_direct() const { return neighbours_.size() == parts_.size(); }

  void close_to_devices() { exposed_ = {}; }

  bool is_dynamic() const { return dynamic_; }
  AttachedRegions& regions() { return regions_; }

  // For direct parts. release() returns whether the owner's server waits for the lock, and has to be told.
  void acquire(int rank, LockKind kind);
  bool release(int rank, LockKind kind);

 private:
  struct Offer;

  void allocate(const WindowShape& shape);
  void open_to_devices();
  std::vector<Offer> exchange(const WindowShape& shape, const SharedFile::Address& file);
  bool map(const std::vector<int>& ranks, const SharedFile* file, bool contiguous);

  comm::Communicator& communicator_;
  bool dynamic_;
  std::vector<Part> parts_;
  std::vector<int> neighbours_;  // the ranks whose parts are direct
  std::size_t ranks_with_devices_ = 0;
  Mapping mapping_;
  transport::Region exposed_;
  AttachedRegions regions_;
  PartLocks unshared_locks_;
};

}  // namespace mpid::rma
