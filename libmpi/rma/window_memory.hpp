// The memory of a window, as one of its ranks sees it.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/comm/failures.hpp"
#include "libmpi/rma/access.hpp"
#include "libmpi/rma/attached_regions.hpp"
#include "libmpi/rma/by_rank.hpp"
#include "libmpi/rma/locks.hpp"
#include "libmpi/support/function_ref.hpp"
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
  transport::RemoteAddress remote;  // where our device or the kernel reaches it, if one does

  bool is_direct() const { return locks != nullptr; }
};

// We always access our own part directly, and so the allocated parts of the ranks that share memory with us, unless we
// cannot get their file.
class WindowMemory {
 public:
  // Collective. It fails on all ranks or on none.
  WindowMemory(comm::Communicator& communicator, const WindowShape& shape);

  NearRanks near_ranks() const { return near_; }
  const Part* near_part(int rank) const { return parts_.find_near(rank); }
  Part operator[](int rank) const {
    const Part* part = parts_.find(rank);
    return part != nullptr ? *part : distant_part(rank);
  }
  const Part& own() const { return *near_part(communicator_.rank()); }
  const std::vector<int>& direct_ranks() const { return neighbours_; }
  bool all_direct() const { return std::ssize(neighbours_) == communicator_.size(); }

  void close_to_devices() {
    exposed_ = {};
    exposed_gates_ = {};
  }

  // Whether devices may apply atomics to any part. Locks and updates by processors then have to pass its gates.
  bool has_gates() const { return has_gates_; }
  transport::RemoteAddress gates_of(int rank) const {  // none unless our device may apply atomics there
    return gate_addresses_.empty() ? transport::RemoteAddress{} : gate_addresses_[rank];
  }

  bool is_dynamic() const { return dynamic_; }
  AttachedRegions& regions() { return regions_; }

  // Whether a member is lost. It may have held a lock, or left an update half done, so nothing can be relied on.
  bool is_damaged() const { return (comm::has_trouble || UpdateLock::has_met_dead_holder) && shows_damage(); }
  void require_undamaged() const {
    if (is_damaged()) [[unlikely]]
      fail(ErrorCode::proc_failed, "the window has lost a member, and can only be freed");
  }

  // For direct parts. release() returns whether the owner's server waits for the lock, and has to be told.
  void acquire(int rank, LockKind kind);
  bool release(int rank, LockKind kind);
  void update_inside_gate(int rank, const Access& access);
  void wake_neighbours();  // that wait for a lock or a gate

 private:
  struct Offer;
  // The shape of the parts from the end of the run before. Most windows have one run.
  struct Run {
    int end;
    Count bytes;
    Count displacement_unit;
  };

  Part distant_part(int rank) const;
  void reset_parts();
  bool shows_damage() const;
  void open_to_kernel(const std::vector<Offer>& offers);
  void allocate(const WindowShape& shape);
  void open_to_devices();
  void open_gates();
  void await_turn(int rank, FunctionRef<bool()> has_come);
  std::vector<Offer> exchange(const WindowShape& shape, const SharedFile::Address& file);
  bool map(const std::vector<int>& ranks, const SharedFile* file, bool contiguous);

  comm::Communicator& communicator_;
  bool dynamic_;
  NearRanks near_;
  ByRank<Part> parts_;  // the near ones, and the others of this node
  std::vector<Run> shapes_;
  std::vector<transport::RemoteAddress> device_addresses_;  // by rank, if we have a device
  std::vector<int> neighbours_;                             // the ranks whose parts are direct
  std::size_t ranks_with_devices_ = 0;
  Mapping mapping_;
  transport::Region exposed_;
  AttachedRegions regions_;
  PartLocks unshared_locks_;
  bool has_gates_ = false;
  std::vector<transport::RemoteAddress> gate_addresses_;  // by rank, if our device has atomics
  transport::Region exposed_gates_;
};

}  // namespace mpid::rma
