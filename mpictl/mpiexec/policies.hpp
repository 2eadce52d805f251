// The values of -map-by, -rank-by and -bind-to, in the words of Open MPI 4 and 5 and of Hydra.
#pragma once

#include <optional>
#include <string_view>

#include "mpictl/mpiexec/translation.hpp"
#include "mpid/placement/topology.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

inline constexpr std::uint32_t max_cpu_number = 8191;

struct Policy {
  protocol::Submit placement;  // what is to be added to the job's
  bool is_sequential = false;  // one rank for each line of the hostfile
};

// A policy may stand for other flags too, which it then sets.
Result<Policy> read_policies(Translation& translation);

std::optional<Level> level_named(std::string_view name);  // in lower case
protocol::NamedCpus name_cpus(protocol::NamedCpus::Numbering numbering, const std::vector<std::uint32_t>& numbers);

}  // namespace mpid
