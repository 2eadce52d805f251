// Fortran's MPI_IN_PLACE and its like are variables in common blocks, which the library knows by their addresses.
// A program has its own copy of the blocks, so these are only ever reached through the dynamic linker.
//
// The linker merges all copies only if the first is in the global scope, as a Fortran program's is. Plug-ins that
// Python or a C program loads with RTLD_LOCAL each keep their own copy, and the library is bound to that of the first.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>

namespace mpid::fortran {

struct Sentinels {
  const void* bottom;
  const void* in_place;
  const void* buffer_automatic;
  const void* unweighted;
  const void* weights_empty;
  const void* errcodes_ignore;
  const void* argv_null;
  const void* argvs_null;
  MPI_Fint* status_ignore;
  MPI_Fint* statuses_ignore;
};

extern const Sentinels sentinels;
extern const Sentinels f08_sentinels;  // the same, except in MPICH

struct CommonBlock {
  const char* name;
  const void* start;
  std::size_t bytes;
};

#define COMMON_BLOCK(variable) \
  mpid::fortran::CommonBlock { #variable, &(variable), sizeof(variable) }

extern const std::span<const CommonBlock> common_blocks;
extern const bool blocks_may_have_copies;

const void* original_of_copy(const void* address);

// The address to compare with the sentinels. An address in a plug-in's copy of a block is mapped to the same offset in
// our block; any other is unchanged.
inline const void* original_of(const void* address) {
  return blocks_may_have_copies ? original_of_copy(address) : address;
}

template <class Member>
bool is_sentinel(const void* original, Member Sentinels::* which) {
  return original == sentinels.*which || original == f08_sentinels.*which;
}

}  // namespace mpid::fortran
