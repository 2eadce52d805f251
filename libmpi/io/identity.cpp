#include "libmpi/io/identity.hpp"

#include <limits>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/random.hpp"

namespace mpid::io {
namespace {

struct Identity {
  Inode inode;
  Count marked_byte = 0;  // 0 if there is none
};

bool spans_nodes(const comm::Communicator& communicator) {
  for (int rank = 1; rank < communicator.size(); ++rank) {
    if (p2p::node_of(communicator.peer(rank)) != p2p::node_of(communicator.peer(0))) return true;
  }
  return false;
}

// Random, because another job may be opening a copy at the same time.
Count random_high_offset() {
  std::uint32_t distance = 0;
  fill_randomly(distance);
  return std::numeric_limits<Count>::max() - 1 - distance;
}

bool is_another_file(const Storage& storage, const Identity& first) {
  const Inode& own = storage.inode();
  if (own.medium == Medium::unknown || first.inode.medium == Medium::unknown) return false;
  if (own.number != first.inode.number) return true;
  if (own.medium == Medium::nfs || first.inode.medium == Medium::nfs) return false;
  return own.device != first.inode.device || (first.marked_byte != 0 && storage.lacks_mark(first.marked_byte));
}

}  // namespace

int first_rank_with_another_file(comm::Communicator& communicator, const Storage& storage) {
  if (communicator.size() == 1) return comm::no_rank;
  const bool is_rank_zero = communicator.rank() == 0;
  Identity first{storage.inode()};
  if (is_rank_zero && first.inode.medium == Medium::local && spans_nodes(communicator)) {
    if (const Count byte = random_high_offset(); storage.mark(byte)) first.marked_byte = byte;
  }
  coll::broadcast(communicator, bytes_of(first), 0);
  const bool differs = !is_rank_zero && is_another_file(storage, first);
  const auto lowest =
      coll::allreduce(communicator, differs ? communicator.rank() : communicator.size(), coll::Combine::minimum);
  if (is_rank_zero && first.marked_byte != 0) storage.unmark(first.marked_byte);
  return lowest < communicator.size() ? static_cast<int>(lowest) : comm::no_rank;
}

}  // namespace mpid::io
