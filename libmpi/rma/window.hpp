// An MPI window, and the epochs in which this rank accesses it.
//
// A part is one rank's memory in the window. A direct part is mapped into this process, and is accessed with plain
// loads, stores and locks in memory. Any other part is reached through its owner's server. Both paths use the same
// locks, so one window may span nodes and still be direct within each.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libmpi/attached/attributes.hpp"
#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/info.hpp"
#include "libmpi/rma/client.hpp"
#include "libmpi/rma/device_atomics.hpp"
#include "libmpi/rma/server.hpp"
#include "libmpi/rma/window_memory.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::rma {

class Window final : public attached::ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::window;

  // Both are collective. Unless it is damaged, check with require_no_open_access() before closing.
  Window(comm::Communicator& parent, const WindowShape& shape);
  void close();

  const comm::Communicator& communicator() const { return *communicator_; }
  WindowMemory& memory() { return memory_; }

  // Starts an access, whose target base is relative to `displacement`. If the access has a request, this returns what
  // to wait for before its buffers may be reused, or null if they are free already.
  Ref<p2p::Request> access(int rank, Count displacement, Access& access);

  // The fast path: where a contiguous target of a near rank is in this process. It has no address if the access needs
  // access(), which also reports all errors.
  struct Direct {
    std::byte* address = nullptr;
    PartLocks* locks = nullptr;  // null too if an update needs access()
  };
  [[gnu::always_inline]] Direct find_direct(int rank, Count displacement, const Buffer& target) {
    const Part* part = memory_.near_part(rank);
    Count offset = 0;
    if (part == nullptr || !may_access(rank) || target.layout != nullptr || target.base != nullptr ||
        !part->is_direct() || part->is_on_gpu || displacement < 0 ||
        __builtin_mul_overflow(displacement, part->displacement_unit, &offset) ||
        static_cast<Count>(target.bytes) > part->bytes - offset) {
      return {};
    }
    is_accessed_ = true;
    return {part->base + offset, memory_.has_gates() ? nullptr : part->locks};
  }

  void fence(bool opens_epoch);

  void post(const comm::Group& origins);
  void start(const comm::Group& targets);
  void complete();
  void wait();
  bool test();
  bool is_posted() const { return posted_origins_.has_value(); }

  // An empty `kind` means MPI_MODE_NOCHECK: the user asserts that no conflicting lock is held.
  void lock(int rank, std::optional<LockKind> kind);
  void unlock(int rank);
  void lock_all(std::optional<LockKind> kind);
  void unlock_all();

  enum class Completion : std::uint8_t { at_origin, at_target };
  void flush(int rank, Completion completion) {
    require_permission(rank);
    if (!memory_[rank].is_direct()) return flush_remote(rank, completion);
    if (completion == Completion::at_target) std::atomic_thread_fence(std::memory_order_seq_cst);
    progress_while_polling();
    memory_.require_undamaged();
  }
  void flush_all(Completion completion);
  bool await_fetches(int rank);  // as a local flush that leaves errors for later; returns whether the data has come
  void synchronize_memory() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    progress_while_polling();
  }

  // Programs poll with flush and sync, which never wait if the part is direct. The update that they poll for may need
  // our progress or our core, so these calls make progress now and then.
  void progress_while_polling() {
    if (memory_.all_direct() && ++polls_ < tuning.rma.calls_between_progress) return;
    polls_ = 0;
    p2p::progress_politely();
  }

  void require_no_open_access() const;

  // What the predefined attributes point to.
  const WindowFlavor flavor;
  void* base = nullptr;
  Count size;
  int disp_unit;

  attached::Attributes attributes;
  std::string name;
  Ref<attached::Info> hints;

 private:
  // What allows us to access a target, apart from a fence.
  enum class Permission : std::uint8_t { none, started, unchecked, shared_lock, exclusive_lock };
  enum class Epoch : std::uint8_t { none, fenced, started, locked, locked_all };

  Permission permission_for(int rank) const {
    const Permission* permission = permissions_.find(rank);
    return permission != nullptr ? *permission : Permission::none;
  }
  bool may_access(int rank) const {
    return epoch_ == Epoch::fenced || epoch_ == Epoch::locked_all || permission_for(rank) != Permission::none;
  }
  void require_permission(int rank) const {
    if (may_access(rank)) [[likely]]
      return;
    memory_.require_undamaged();
    fail(ErrorCode::rma_sync, "no access epoch for rank {} is open: lock the window, or call fence or start", rank);
  }
  void require_no_epoch() const;
  void require_no_access_epoch() const;
  void require_exposure_epoch() const;
  std::vector<int> ranks_of(const comm::Group& group) const;
  void take_lock(int rank, std::optional<LockKind> kind);
  void release_lock(int rank);
  void flush_remote(int rank, Completion completion);
  void await_all(Completion completion);
  void report_errors();

  Ref<comm::Communicator> communicator_;
  WindowMemory memory_;
  ByRank<Permission> permissions_;
  Epoch epoch_ = Epoch::none;
  bool is_accessed_ = false;             // since the last fence
  std::optional<LockKind> lock_of_all_;  // in that epoch; it is taken at the first access of a part that is not direct
  unsigned polls_ = 0;
  int locked_targets_ = 0;
  std::vector<int> started_targets_;
  std::optional<std::size_t> posted_origins_;
  Client client_;
  DeviceAtomics atomics_{*communicator_, memory_, client_};
  Server server_;
};

}  // namespace mpid::rma
