#include "libmpi/dynamic/session.hpp"

#include <array>

#include "libmpi/p2p/processes.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::array<std::string_view, 2> names = {"mpi://WORLD", "mpi://SELF"};

}  // namespace

std::span<const std::string_view> process_set_names() { return names; }

Ref<Group> process_set(std::string_view name) {
  const std::string wanted = lowercase(name);
  if (wanted == "mpi://world") return make_ref<Group>(0, static_cast<int>(world_size()));
  if (wanted == "mpi://self") return make_ref<Group>(own_process(), 1);
  fail(ErrorCode::arg, "there is no process set {}; there are {} and {}", in_quotes(name), names[0], names[1]);
}

}  // namespace mpid
