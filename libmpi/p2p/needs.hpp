// What a wait is for. It is worked out only when the supervisor asks, so waiting costs nothing more for it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/support/function_ref.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::p2p {

// One event that a wait needs. Only one other process can cause it, unless it is a receive from any source.
struct Need {
  enum class Kind : std::uint8_t { receive, send, synchronous_send, meeting, lock };
  Kind kind{};
  std::uint64_t context = 0;
  int rank = 0;                                    // as the context numbers them
  std::optional<transport::ProcessIndex> process;  // instead of `rank`
  int tag = 0;
  std::uint64_t bytes = 0;
};

struct Needs {
  std::vector<Need> list;   // of those that are still open; it need not be complete, unless `only_one`
  bool only_one = false;    // any one of them ends the wait
  bool revocable = false;   // by MPI_Cancel
  bool open_ended = false;  // something other than a process of a world that we are connected to may end it
};

using Explain = FunctionRef<void(Needs&)>;

inline constexpr auto unexplained = [](Needs& /*needs*/) {};
inline constexpr auto open_ended = [](Needs& needs) { needs.open_ended = true; };

}  // namespace mpid::p2p
