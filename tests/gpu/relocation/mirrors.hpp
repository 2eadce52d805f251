// Moves the buffers of a program that knows nothing of GPUs into a GPU's memory, so that tests/mpi can run there.
//
// MPI gets a mirror of each buffer. When the operation has ended, the bytes that have changed in the mirror are copied
// back. TEST_MEMORY says where mirrors lie: device, pooled, managed, pinned, or mixed, which leaves every second buffer
// on the host, at random.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace relocation {

class Mirror;
using Mirrors = std::vector<std::shared_ptr<Mirror>>;

// The buffers of one call. Each at() returns the address to pass in place of the program's.
class Call {
 public:
  Call();

  void* at(const void* base, MPI_Count count, MPI_Datatype type) {
    return of_blocks(base, 1, [&](int /*block*/) { return Block{0, count, type}; });
  }
  void* at(const void* base, int blocks, const int* counts, const int* displacements, MPI_Datatype type) {
    return of_blocks(base, counts != nullptr && displacements != nullptr ? blocks : 0,
                     [&](int block) { return Block{displacements[block] * extent_of(type), counts[block], type}; });
  }
  template <class Offset>
  void* at(const void* base, int blocks, const int* counts, const Offset* offsets, const MPI_Datatype* types) {
    return of_blocks(base, counts != nullptr && offsets != nullptr && types != nullptr ? blocks : 0,
                     [&](int block) { return Block{offsets[block], counts[block], types[block]}; });
  }

  // Each takes the call's result and returns it. They say until when the mirrors are in use.
  int ends(int code);
  int ends_with(int code, const MPI_Request* request, bool is_persistent = false);
  int ends_with(int code, MPI_Win window, int target);  // at a flush, or the end of the epoch
  int ends_with(int code, MPI_File file);               // at the end of a split access
  int exposes(int code, const MPI_Win* window);

 private:
  struct Block {
    MPI_Aint offset;
    MPI_Count count;
    MPI_Datatype type;
  };
  struct Span {
    MPI_Aint first = PTRDIFF_MAX;
    MPI_Aint end = PTRDIFF_MIN;
  };

  void* of_blocks(const void* base, int blocks, const auto& block_at) {
    Span span;
    for (int block = 0; base != nullptr && base != MPI_IN_PLACE && block < blocks; ++block)
      widen(span, block_at(block));
    return mirror(base, span);
  }
  static MPI_Aint extent_of(MPI_Datatype type);
  static void widen(Span& span, const Block& block);
  void* mirror(const void* base, Span span);

  Mirrors mirrors_;
};

void restart(std::span<const MPI_Request> requests);
void update(MPI_Request request);  // copies back what has come so far
// `before` has the handles that were given to a call which may have completed some of them.
void complete(std::span<const MPI_Request> before, const MPI_Request* after);
void abandon(MPI_Request request);
void complete(MPI_Win window, int target);  // MPI_ANY_SOURCE for all
void complete(MPI_File file);
void withdraw(MPI_Win window);

}  // namespace relocation
