// Whether the processes that have opened a path have one file, or copies on their nodes' own disks.
//
// On a local file system, a file is identified by its device and inode. Nodes that were installed alike may have the
// same numbers for their copies, so rank 0 also locks a byte far beyond any data, and the others look for that lock.
// NFS shows its server's inode numbers. Other file systems give no general guarantee, so they are assumed to be shared.
#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/io/storage.hpp"

namespace mpid::io {

// Collective. The lowest rank whose file is provably not rank 0's, or no_rank.
int first_rank_with_another_file(comm::Communicator& communicator, const Storage& storage);

}  // namespace mpid::io
