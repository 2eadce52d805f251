// Whether the processes that have opened a path have one file, or copies on their nodes' own disks.
//
// On a local file system, a file is known by its device and inode. Nodes that were installed alike may have the same
// numbers for their copies, so rank 0 also locks a byte that no data reaches, and the others look for that lock. NFS
// shows its server's inode numbers. Of other file systems nothing is known that holds for all, and they count as
// shared.
#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/io/storage.hpp"

namespace mpid::io {

// Collective. The lowest rank whose file is provably not rank 0's, or no_rank.
int first_rank_with_another_file(comm::Communicator& communicator, const Storage& storage);

}  // namespace mpid::io
