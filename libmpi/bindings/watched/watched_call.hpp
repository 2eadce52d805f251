// Describes a call for --check, --profile and --trace, as its row in tables/watched.tsv says:
//
//   WatchedCall call{caller, coll::Form::blocking};
//   call.describe([&] { call.send({buf, count, datatype}, dest, tag, comm); });
//   call.begin();
//   mpi_send(...);
//   call.succeed();
//
// A description refuses only such arguments as the binding refuses too.
#pragma once

#include <optional>

#include "libmpi/abi/abi.hpp"
#include "libmpi/bindings/integer_array.hpp"
#include "libmpi/coll/tags.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/watch/scope.hpp"

namespace mpid::watch {
enum class RequestAction : std::uint8_t;
enum class Synchronization : std::uint8_t;
}  // namespace mpid::watch

namespace mpid::bindings {

// One block, equal blocks, or the blocks of a `v` or `w` variant.
struct WatchedData {
  const void* address = nullptr;
  Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::optional<IntegerArray> counts;
  std::optional<IntegerArray> displacements;
  std::optional<const MPI_Datatype*> types;
};

inline WatchedData blocks(const void* address, IntegerArray counts, IntegerArray displacements, MPI_Datatype type) {
  return {address, 0, type, counts, displacements};
}
inline WatchedData mixed_blocks(const void* address, IntegerArray counts, IntegerArray displacements,
                                const MPI_Datatype* types) {
  return {address, 0, MPI_DATATYPE_NULL, counts, displacements, types};
}

class WatchedCall : public watch::CallScope {
 public:
  using Data = const WatchedData&;
  struct Target {
    int rank;
    Count displacement;
    Count count;
    MPI_Datatype type;
  };

  WatchedCall(watch::Caller caller, coll::Form form);
  ~WatchedCall();

  // Bad arguments leave the call without a description.
  void describe(FunctionRef<void()> description);

  // In watched_call.cpp.
  void reads(Data data);
  void writes(Data data);
  void file();
  void finalize();
  void starts(int count, const MPI_Request* requests);
  void waits(int count, const MPI_Request* requests);
  void tests(int count, const MPI_Request* requests);
  void inspects(int count, const MPI_Request* requests);
  void cancels(const MPI_Request* request);
  void frees(const MPI_Request* request);
  template <class Handle>
  void made(ObjectKind kind, const Handle* handle) {
    made_at(kind, encoding::index_of(kind, value_or_zero(handle)));
  }

  // In messages.cpp.
  void send(Data data, int dest, int tag, MPI_Comm comm);
  void receive(Data data, int source, int tag, MPI_Comm comm);
  void replace(Data data, int dest, int send_tag, int source, int receive_tag, MPI_Comm comm);
  void partitioned(int partitions);  // after one of those
  void probe(MPI_Comm comm);
  void probed(const MPI_Message* message);
  void receive_matched(Data data, const MPI_Message* message);
  void report_to(MPI_Status*& status);  // which it may replace

  // In collectives.cpp.
  void collective(MPI_Comm comm);
  void rooted(int root, MPI_Comm comm);
  void broadcast(Data data, int root, MPI_Comm comm);
  void gather(Data sent, Data received, int root, MPI_Comm comm);
  void scatter(Data sent, Data received, int root, MPI_Comm comm);
  void allgather(Data sent, Data received, MPI_Comm comm);
  void alltoall(Data sent, Data received, MPI_Comm comm);
  void neighbor_allgather(Data sent, Data received, MPI_Comm comm);
  void neighbor_alltoall(Data sent, Data received, MPI_Comm comm);
  void reduce(const void* input, Data output, MPI_Op op, int root, MPI_Comm comm);
  void allreduce(const void* input, Data output, MPI_Op op, MPI_Comm comm);
  void exclusive_scan(const void* input, Data output, MPI_Op op, MPI_Comm comm);
  void reduce_scatter(const void* input, Data output, MPI_Op op, MPI_Comm comm);

  // In windows.cpp.
  void create_window(const void* base, Count bytes, MPI_Comm comm);
  void put(Data origin, const Target& target, MPI_Win win);
  void get(Data origin, const Target& target, MPI_Win win);
  void accumulate(Data origin, Data result, const Target& target, MPI_Op op, MPI_Win win);
  void fence(int assertions, MPI_Win win);
  void start_epoch(MPI_Win win);
  void complete_epoch(MPI_Win win);
  void wait_for_epoch(MPI_Win win);
  void lock(MPI_Win win);
  void flush(std::optional<int> rank, MPI_Win win);
  void free_window(const MPI_Win* win);

 private:
  void made_at(ObjectKind kind, std::uintptr_t index);
  void act_on(watch::RequestAction action, int count, const MPI_Request* requests);
  void synchronize(watch::Synchronization synchronization, MPI_Win win);

  MPI_Status* status_ = nullptr;
  int source_before_ = 0;
  MPI_Status own_status_;
};

}  // namespace mpid::bindings
