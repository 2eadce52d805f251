#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// The pid and program of each rank of the first world, from the nodes' reports, for a debugger of mpictl.
class ProcessTableBuilder {
 public:
  void add(std::uint32_t node, const protocol::WorldReport& started) {
    if (started.world() == 0) reports_[node] = started;
  }

  protocol::ProcessTable take(const protocol::Assignment& assignment) {
    protocol::ProcessTable table;
    *table.mutable_nodes() = assignment.nodes();
    *table.mutable_node_of_rank() = assignment.node_of_rank();
    std::vector<int> next(assignment.nodes_size());
    for (const std::uint32_t node : assignment.node_of_rank()) {
      const protocol::WorldReport& report = reports_[node];
      table.add_pids(next[node] < report.pids_size() ? report.pids(next[node]++) : 0);
    }
    for (const auto& [node, report] : std::exchange(reports_, {})) {
      for (int program = 0; program < report.executables_size(); ++program) {
        if (program == table.executables_size()) table.add_executables();
        if (!report.executables(program).empty()) table.set_executables(program, report.executables(program));
      }
    }
    return table;
  }

 private:
  std::map<std::uint32_t, protocol::WorldReport> reports_;  // by node
};

}  // namespace mpid
