// Memory that the ranks of a communicator open to each other, and the epochs in which this rank uses it.
//
// A part that is at hand takes plain loads, stores and locks in memory. Any other is reached through its owner's
// server. The two ways meet at the same locks, so one window may span nodes and still be direct within each.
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
#include "libmpi/rma/server.hpp"
#include "libmpi/rma/window_memory.hpp"

namespace mpid::rma {

class Window final : public attached::ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::window;

  // Both are collective. Check with require_no_epoch() before closing.
  Window(comm::Communicator& parent, const WindowShape& shape);
  void close();

  const comm::Communicator& communicator() const { return *communicator_; }
  WindowMemory& memory() { return memory_; }

  // The base of the access's target is still relative to `displacement`. For one that has a request, it returns what to
  // wait for until its buffers may be used again, if anything.
  Ref<p2p::Request> access(int rank, Count displacement, Access& access);

  // The quick way for data that lies in a row: its address here. Null if only access() can reach it, or will refuse.
  std::byte* row_at_hand(int rank, Count displacement, const Buffer& target) const {
    if (rank < 0 || rank >= std::ssize(rights_) || !has_right(rank)) return nullptr;
    if (target.layout != nullptr || target.base != nullptr) return nullptr;
    const Part& part = memory_[rank];
    Count offset = 0;
    if (!part.at_hand() || displacement < 0 || __builtin_mul_overflow(displacement, part.displacement_unit, &offset) ||
        static_cast<Count>(target.bytes) > part.bytes - offset) {
      return nullptr;
    }
    return part.base + offset;
  }

  void fence(bool opens_epoch);

  void post(const comm::Group& origins);
  void start(const comm::Group& targets);
  void complete();
  void wait();
  bool test();

  // No kind stands for MPI_MODE_NOCHECK: the user knows that nobody else's lock is in the way.
  void lock(int rank, std::optional<LockKind> kind);
  void unlock(int rank);
  void lock_all(std::optional<LockKind> kind);
  void unlock_all();

  enum class Completion : std::uint8_t { at_origin, at_target };
  void flush(int rank, Completion completion) {
    require_right(rank);
    if (!memory_[rank].at_hand()) return flush_orders(rank, completion);
    if (completion == Completion::at_target) std::atomic_thread_fence(std::memory_order_seq_cst);
    keep_moving();
  }
  void flush_all(Completion completion);
  void synchronize_memory() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    keep_moving();
  }

  // Users poll with calls that wait for nothing when a part is at hand. What they hope to see may need our progress,
  // or our core.
  void keep_moving() {
    constexpr unsigned calls_between_turns = 64;
    if (!memory_.all_at_hand() || ++polls_ % calls_between_turns == 0) p2p::progress_politely();
  }

  void require_no_epoch() const;

  // What the predefined attributes point to.
  const WindowFlavor flavor;
  void* base = nullptr;
  Count size;
  int disp_unit;

  attached::Attributes attributes;
  std::string name;
  Ref<attached::Info> hints;

 private:
  // Why we may access a target, other than after a fence.
  enum class Right : std::uint8_t { none, started, unchecked, lock_on_first_use, shared_lock, exclusive_lock };
  enum class Epoch : std::uint8_t { none, fenced, started, locked, locked_all };

  bool has_right(int rank) const { return rights_[rank] != Right::none || epoch_ == Epoch::fenced; }
  void require_right(int rank) const {
    if (!has_right(rank)) [[unlikely]]
      fail(ErrorCode::rma_sync, "no access epoch for rank {} is open: lock the window, or call fence or start", rank);
  }
  void require_no_access_epoch() const;
  void require_exposure_epoch() const;
  std::vector<int> ranks_of(const comm::Group& group) const;
  void take_lock(int rank, std::optional<LockKind> kind);
  void give_up_lock(int rank);
  void flush_orders(int rank, Completion completion);
  void await_all(Completion completion);

  Ref<comm::Communicator> communicator_;
  WindowMemory memory_;
  std::vector<Right> rights_;
  Epoch epoch_ = Epoch::none;
  unsigned polls_ = 0;
  int locked_targets_ = 0;
  std::vector<int> started_targets_;
  std::optional<std::size_t> posted_origins_;
  Client client_;
  Server server_;
};

}  // namespace mpid::rma
