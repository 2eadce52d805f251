#include "libmpi/comm/hints.hpp"

#include <algorithm>
#include <array>

#include "libmpi/memory/driver.hpp"
#include "mpid/base/text.hpp"

namespace mpid::comm {
namespace {

// Matching is as fast without these assertions, so they are only stored for the user to read back.
constexpr std::array assertions = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

bool supports_memory_kinds(std::string_view kinds) {
  const auto supported = split(memory_kinds(), ",");
  return std::ranges::all_of(split(kinds, ", "), [&](std::string_view kind) {
    return kind.starts_with("mpi:") || std::ranges::find(supported, kind) != supported.end();
  });
}

}  // namespace

// A program may look for the very words that it has asked for, so the restricted kinds are listed too.
std::string_view memory_kinds() {
  return memory::has_installed_driver() ? "mpi,system,cuda,cuda:device,cuda:host,cuda:managed" : "mpi,system";
}

void apply_hints(Communicator& communicator, const attached::Info& given) {
  const auto keep = [&](std::string_view key, std::string_view value) {
    if (!communicator.hints) communicator.hints = make_ref<attached::Info>();
    communicator.hints->set(key, value);
  };
  for (const char* key : assertions) {
    if (given.find(key) != nullptr) keep(key, given.is_true(key) ? "true" : "false");
  }
  const std::string* kinds = given.find("mpi_assert_memory_alloc_kinds");
  if (kinds != nullptr && supports_memory_kinds(*kinds)) keep("mpi_assert_memory_alloc_kinds", *kinds);
}

Ref<attached::Info> hints_in_use(const Communicator& communicator) {
  Ref<attached::Info> hints = communicator.hints ? communicator.hints->copy() : make_ref<attached::Info>();
  for (const char* key : assertions) {
    if (hints->find(key) == nullptr) hints->set(key, "false");
  }
  hints->set("mpi_memory_alloc_kinds", memory_kinds());
  return hints;
}

}  // namespace mpid::comm
