// The tags of collectives' messages. A tag encodes the form of the call, its sequence number among the calls of that
// form on the communicator, and the collective. So different calls never match, and a deadlock report can name them.
#pragma once

#include <cstdint>
#include <string>

namespace mpid::coll {

// Each form has its own sequence numbers. So one rank may start a non-blocking collective before a blocking one and
// another rank after it. MPI forbids that, but Open MPI and MPICH let programs do it.
enum class Form : std::uint8_t { blocking, nonblocking, persistent };

// Each `v` variant must directly follow its plain collective, and each `w` variant its `v` variant.
enum class Collective : std::uint8_t {
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce,
  allreduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw,
  // The library's own, inside calls such as MPI_Comm_split.
  internal_barrier,
  internal_broadcast,
  internal_gather,
  internal_allgather,
  internal_alltoall,
  internal_allreduce,
};

struct CollectiveTag {
  static constexpr int collective_bits = 5;
  static constexpr int number_bits = 24;

  static constexpr int of(Form form, std::uint32_t number, Collective collective) {
    const auto sequence = static_cast<std::uint32_t>(form) << number_bits | number % (1U << number_bits);
    return static_cast<int>(sequence << collective_bits | static_cast<std::uint32_t>(collective));
  }

  int sequence() const { return tag >> collective_bits; }  // the form and the number
  Form form() const { return static_cast<Form>(sequence() >> number_bits); }
  std::uint32_t number() const { return static_cast<std::uint32_t>(sequence()) % (1U << number_bits); }
  std::string function() const;  // such as "MPI_Ibcast"; empty for the library's own

  int tag = 0;
};

}  // namespace mpid::coll
