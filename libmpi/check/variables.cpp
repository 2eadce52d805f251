#include "libmpi/check/variables.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "libmpi/check/declared_types.hpp"
#include "libmpi/check/intervals.hpp"
#include "libmpi/datatype/definition.hpp"

namespace mpid::check {
namespace {

using watch::Call;
using watch::Part;

constexpr int first_calls = 16;
constexpr std::size_t max_runs = 4096;

// A type with displacements in bytes may well lead from one variable to others.
bool may_leave_its_variable(const datatype::Datatype& type) {
  const datatype::Definition* definition = type.definition().get();
  if (definition == nullptr) return type.predefined() == nullptr;
  return std::ranges::count(definition->arguments, datatype::Role::address, &datatype::Argument::role) > 0 ||
         std::ranges::any_of(definition->types, [](const auto& each) { return may_leave_its_variable(*each); });
}

bool is_mapped(std::uintptr_t address) {
  const auto page_bytes = static_cast<std::uintptr_t>(::getpagesize());
  unsigned char state = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return ::mincore(reinterpret_cast<void*>(address - (address % page_bytes)), 1, &state) == 0 || errno != ENOMEM;
}

void check_layout(const Call& call, const Part& part) {
  const auto address = reinterpret_cast<std::uintptr_t>(part.address);
  const std::vector<Range> runs = runs_of(part, static_cast<Count>(address), max_runs);
  if (runs.empty()) return;
  const auto overlap = [](const Range& one, const Range& next) { return next.first < one.end; };
  if (part.is_received() && std::ranges::adjacent_find(runs, overlap) != runs.end())
    report("the entries of a datatype overlap, so it cannot be received into",
           {mention(call.site, describe_data(part))});
  if (is_mapped(runs.front().first) && is_mapped(runs.back().end - 1)) return;
  report(fmt::format("a buffer at {} is not all in the memory of the process", part.address),
         {mention(call.site, describe_data(part))});
}

struct Misfit {
  std::string text;  // empty if it fits
  bool overflows = false;
};

Misfit compare_with_variable(const Part& part, const Variable& variable) {
  const auto offset = static_cast<Count>(reinterpret_cast<std::uintptr_t>(part.address) - variable.address);
  const auto [start, bytes] = part.type->span(part.count * part.blocks);
  const auto room = static_cast<Count>(variable.bytes);
  if ((offset + start < 0 || offset + start + bytes > room) && !may_leave_its_variable(*part.type)) {
    return {fmt::format("a buffer is too small: the call takes {} bytes{}, and `{}` has {}", bytes,
                        offset + start != 0 ? fmt::format(" from offset {}", offset + start) : "", variable.name, room),
            true};
  }
  return {compare_with_type(part, {variable.name, variable.type, offset, false})};
}

// Empty unless the variable points to the buffer, and to another type.
std::string compare_with_pointer(const Part& part, const Variable& variable) {
  Dwarf_Die type = variable.type;
  if (!variable.is_of_direct_caller || libdw().dwarf_tag(&type) != DW_TAG_pointer_type) return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (std::memcmp(reinterpret_cast<const void*>(variable.address), static_cast<const void*>(&part.address),
                  sizeof part.address) != 0)
    return {};
  const std::optional<Dwarf_Die> item = libdw().type_of(type);
  return item ? compare_with_type(part, {variable.name, *item, 0, true}) : "";
}

}  // namespace

void Variables::check(const Call& call) {
  const std::span<const Part> parts = call.window_memory ? std::span{&*call.window_memory, 1} : call.operation.parts;
  if (parts.empty()) return;
  Count bytes = 0;
  for (const Part& part : parts) bytes += static_cast<Count>(part.memory().bytes);
  if (call.site >= seen_.size()) seen_.resize(call.site + 1);
  Seen& seen = seen_[call.site];
  if (bytes == 0 || (seen.calls >= first_calls && bytes <= seen.most_bytes)) return;
  seen = {seen.calls + 1, std::max(bytes, seen.most_bytes)};
  const std::vector<Variable> variables = scopes_.find_variables();
  for (const Part& part : parts) {
    if (part.memory().bytes != 0) check(call, part, variables);
  }
}

// Variables may share their place, and a pointer may be stale. So one that fits is enough, and a pointer counts against
// the call only if the source shows it there.
void Variables::check(const Call& call, const Part& part, const std::vector<Variable>& variables) const {
  std::optional<Misfit> misfit;
  for (const Variable& variable : variables) {
    const bool holds_buffer = reinterpret_cast<std::uintptr_t>(part.address) - variable.address < variable.bytes;
    if (holds_buffer && (!misfit || !misfit->text.empty())) misfit = compare_with_variable(part, variable);
  }
  for (auto variable = variables.begin(); !misfit && variable != variables.end(); ++variable) {
    std::string text = compare_with_pointer(part, *variable);
    if (!text.empty() && scopes_.is_argument(variable->name)) misfit = {std::move(text)};
  }
  if (misfit && !misfit->text.empty()) {
    const wire::Mention own = mention(call.site, describe_data(part) + (part.blocks > 1 ? " for each rank" : ""));
    misfit->overflows ? report(misfit->text, {own}) : postponed_.add(call, misfit->text, {own});
  }
  check_layout(call, part);
}

}  // namespace mpid::check
