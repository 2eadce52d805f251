#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/process/runtime.hpp"

namespace mpid::bindings {

// The lowest level that is at least the one asked for.
inline process::ThreadLevel core_thread_level(int level) {
  if (level <= MPI_THREAD_SINGLE) return process::ThreadLevel::single;
  if (level <= MPI_THREAD_FUNNELED) return process::ThreadLevel::funneled;
  return level <= MPI_THREAD_SERIALIZED ? process::ThreadLevel::serialized : process::ThreadLevel::multiple;
}

inline int abi_thread_level(process::ThreadLevel level) {
  constexpr int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  return levels[static_cast<int>(level)];
}

}  // namespace mpid::bindings
