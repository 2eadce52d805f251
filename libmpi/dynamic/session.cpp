#include "libmpi/dynamic/session.hpp"

#include <array>

#include "libmpi/p2p/processes.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

constexpr std::array<std::string_view, 2> names = {"mpi://WORLD", "mpi://SELF"};

}  // namespace

std::span<const std::string_view> process_set_names() { return names; }

Ref<comm::Group> process_set(std::string_view name) {
  const std::string wanted = lowercase(name);
  if (wanted == "mpi://world") return make_ref<comm::Group>(0, static_cast<int>(p2p::world_size()));
  if (wanted == "mpi://self") return make_ref<comm::Group>(p2p::own_process(), 1);
  fail(ErrorCode::arg, "there is no process set {}; there are {} and {}", in_quotes(name), names[0], names[1]);
}

}  // namespace mpid::dynamic
