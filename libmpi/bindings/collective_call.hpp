// What the bindings of all collectives share. Each collective checks its arguments in one function, which serves its
// blocking, non-blocking and persistent forms.
#pragma once

#include <cstdint>
#include <type_traits>

#include "libmpi/abi/abi.hpp"
#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/bindings/integer_array.hpp"
#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/run.hpp"

namespace mpid::bindings {

// The user's arguments for one block or uniform blocks, for the `v` variants, and for the `w` variants.
struct UserData {
  const void* address;
  Count count;
  MPI_Datatype type;
};
struct UserBlocks {
  const void* address;
  IntegerArray counts;
  IntegerArray displacements;  // in extents
  MPI_Datatype type;
};
struct UserMixedBlocks {
  const void* address;
  IntegerArray counts;
  IntegerArray displacements;  // in bytes
  const MPI_Datatype* types;
};

// Selects the plain, `v` or `w` variant of a collective, by how the blocks are described.
template <class Description>
constexpr coll::Collective variant_of(coll::Collective plain, const Description& /*blocks*/) {
  const int later = std::is_same_v<Description, UserBlocks> ? 1 : 2;
  return std::is_same_v<Description, UserData> ? plain : static_cast<coll::Collective>(static_cast<int>(plain) + later);
}

// One call of a collective. It keeps the datatypes that it has checked alive for as long as the collective needs them.
class CollectiveCall {
 public:
  CollectiveCall(MPI_Comm comm)
      : schedule_(coll::Schedule::make(checked<comm::Communicator>(comm), coll::Form::blocking)) {}
  CollectiveCall(MPI_Comm comm, MPI_Request* request) : CollectiveCall(comm, coll::Form::nonblocking, request) {}
  CollectiveCall(MPI_Comm comm, MPI_Info info, MPI_Request* request)
      : CollectiveCall(comm, coll::Form::persistent, request) {
    checked_hints(info);
  }

  coll::Schedule& schedule() const { return *schedule_; }
  comm::Communicator& communicator() const { return schedule_->communicator(); }

  int checked_root(int root) const {
    const int rank = core_rank(root);
    if (rank >= 0 && rank < communicator().peer_count()) return rank;
    if (communicator().is_inter() && (rank == p2p::root_process || rank == p2p::no_process)) return rank;
    fail(ErrorCode::root, "the root {} is not among the {} ranks", root, communicator().peer_count());
  }
  bool is_root(int root) const {
    return root == (communicator().is_inter() ? p2p::root_process : communicator().rank());
  }

  bool in_place(const void* address) const {
    if (address != MPI_IN_PLACE) return false;
    if (communicator().is_inter()) fail(ErrorCode::buffer, "MPI_IN_PLACE is not allowed on an inter-communicator");
    return true;
  }

  const datatype::Datatype& type(MPI_Datatype handle) const {
    const datatype::Datatype& type = checked_datatype(handle);
    schedule_->keep(type);
    return type;
  }

  Buffer buffer(const UserData& data) const { return checked_buffer(data.address, data.count, type(data.type)); }

  coll::Blocks blocks(const UserData& data, int count) const {
    const datatype::Datatype& item = type(data.type);
    return {.first = checked_buffer(data.address, count > 0 ? data.count : 0, item),
            .stride_bytes = data.count * item.extent()};
  }

  coll::Blocks blocks(const UserBlocks& data, int count) const {
    const datatype::Datatype& item = type(data.type);
    return list_blocks(count, [&](int index) {
      return block_at(data.address, data.displacements[index] * item.extent(), data.counts[index], item);
    });
  }

  // The type of an empty block may be anything.
  coll::Blocks blocks(const UserMixedBlocks& data, int count) const {
    return list_blocks(count, [&](int index) {
      if (data.counts[index] == 0) return Buffer{};
      required(data.types, "an array of datatypes");
      return block_at(data.address, data.displacements[index], data.counts[index], type(data.types[index]));
    });
  }

  template <class Plan, class... Args>
  void run(coll::Collective collective, Plan plan, const Args&... args) {
    const Ref<p2p::Request> request = coll::run_collective(std::move(schedule_), collective, plan, args...);
    if (request) *request_ = new_running_request(*request);
  }

 private:
  CollectiveCall(MPI_Comm comm, coll::Form form, MPI_Request* request)
      : schedule_(coll::Schedule::make(checked<comm::Communicator>(comm), form)),
        request_(&required(request, "request")) {}

  static Buffer block_at(const void* address, Count offset, Count count, const datatype::Datatype& type) {
    return checked_buffer(address == MPI_IN_PLACE ? address : datatype::Datatype::displaced(address, offset), count,
                          type);
  }

  coll::Blocks list_blocks(int count, FunctionRef<Buffer(int)> block) const {
    auto* list = schedule_->scratch().take_array<Buffer>(count);
    for (int index = 0; index < count; ++index) list[index] = block(index);
    return {.listed = list};
  }

  coll::Schedule::Pointer schedule_;
  MPI_Request* request_ = nullptr;
};

// Open MPI accepts some calls that MPI forbids, and programs that were built for it may depend on that.
#ifdef MPID_OPEN_MPI_ABI
inline constexpr bool lenient = true;
#else
inline constexpr bool lenient = false;
#endif

inline void refuse_arithmetic_on_bytes(const op::Op& op, MPI_Datatype type) {
  if (type == MPI_BYTE && op.id() >= op::OpId::sum && op.id() <= op::OpId::product && !lenient)
    fail(ErrorCode::op, "MPI_BYTE is not a number: use MPI_UNSIGNED_CHAR or MPI_SIGNED_CHAR");
}

// Returns whether the user's two buffers are the same one.
inline bool check_aliasing(const Buffer& sent, const Buffer& received) {
  const bool aliased =
      sent.base == received.base && sent.layout == received.layout && sent.bytes != 0 && received.bytes != 0;
  if (aliased && !lenient) fail(ErrorCode::buffer, "the send and receive buffers are the same: use MPI_IN_PLACE");
  return aliased;
}

}  // namespace mpid::bindings
