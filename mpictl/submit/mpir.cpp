#include "mpictl/submit/mpir.hpp"

#include <algorithm>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): the interface fixes these names
#pragma GCC visibility push(default)
extern "C" {
struct MPIR_PROCDESC {
  const char* host_name;
  const char* executable_name;
  int pid;
};

volatile int MPIR_being_debugged = 0;
MPIR_PROCDESC* MPIR_proctable = nullptr;
int MPIR_proctable_size = 0;
volatile int MPIR_debug_state = 0;
int MPIR_i_am_starter = 0;       // its presence says that this process is no rank
int MPIR_partial_attach_ok = 0;  // and this, that ranks go on without a gate being opened in each

[[gnu::noinline]] void MPIR_Breakpoint() { asm volatile("" ::: "memory"); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

namespace mpid {
namespace {

constexpr int debug_spawned = 1;

}  // namespace

bool is_being_debugged() { return MPIR_being_debugged != 0; }

// The table is always filled, for a debugger that attaches later.
void show_ranks_to_debugger(const protocol::ProcessTable& processes, const protocol::Submission& submission) {
  static protocol::ProcessTable names;
  static std::vector<MPIR_PROCDESC> table;
  names = processes;
  table.clear();
  for (int program = 0; program < std::min(submission.programs_size(), names.executables_size()); ++program) {
    const std::uint32_t ranks = submission.programs(program).ranks();
    const int end = ranks == 0 ? names.pids_size() : static_cast<int>(table.size() + ranks);
    for (auto rank = static_cast<int>(table.size()); rank < end; ++rank) {
      table.push_back({names.nodes(static_cast<int>(names.node_of_rank(rank))).c_str(),
                       names.executables(program).c_str(), static_cast<int>(names.pids(rank))});
    }
  }
  MPIR_proctable = table.data();
  MPIR_proctable_size = static_cast<int>(table.size());
  MPIR_debug_state = debug_spawned;
  MPIR_Breakpoint();
}

}  // namespace mpid
