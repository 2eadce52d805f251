#include "mpid/protocol/array.hpp"

#include <set>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {
namespace {

using Range = protocol::Array::Range;

std::uint64_t last_of(const Range& range) { return range.first() + (std::uint64_t{range.count() - 1} * range.step()); }

// Takes what follows `separator` off the end of `text`.
Result<std::uint64_t> take_number(std::string_view& text, char separator, std::uint64_t least, std::uint64_t absent) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return absent;
  const std::string_view number = text.substr(at + 1);
  text = text.substr(0, at);
  return parse_number(trimmed(number), least, max_task_index);
}

Result<void> add_indices(std::string_view item, std::set<std::uint32_t>& indices) {
  const Result<std::uint64_t> step = take_number(item, ':', 1, 1);
  if (!step) return step.error();
  const Result<std::uint64_t> first = parse_number(trimmed(item.substr(0, item.find('-'))), 0, max_task_index);
  if (!first) return first.error();
  const Result<std::uint64_t> last = take_number(item, '-', *first, *first);
  if (!last) return last.error();
  for (std::uint64_t index = *first; index <= *last; index += *step) {
    if (!indices.insert(static_cast<std::uint32_t>(index)).second) return make_error("it has {} twice", index);
    if (indices.size() > max_array_tasks) return make_error("the limit is {} tasks", max_array_tasks);
  }
  return {};
}

}  // namespace

std::string task_id(std::string_view array, std::uint32_t index) { return fmt::format("{}_{}", array, index); }

std::string_view array_in(std::string_view id) { return task_index_in(id) ? id.substr(0, id.find('_')) : id; }

std::optional<std::uint32_t> task_index_in(std::string_view id) {
  const std::size_t at = id.find('_');
  if (at == std::string_view::npos) return std::nullopt;
  const Result<std::uint64_t> index = parse_number(id.substr(at + 1), 0, max_task_index);
  if (!index || std::to_string(*index) != id.substr(at + 1)) return std::nullopt;
  return static_cast<std::uint32_t>(*index);
}

Result<protocol::Array> parse_array(std::string_view text) {
  const Result<std::uint64_t> at_a_time = take_number(text, '%', 1, 0);
  if (!at_a_time) return at_a_time.error();
  std::set<std::uint32_t> indices;
  for (const std::string_view item : split(text, ",")) {
    if (const Result<void> added = add_indices(item, indices); !added) return added.error();
  }
  if (indices.empty()) return Error{"it has no index"};
  protocol::Array array;
  array.set_at_a_time(static_cast<std::uint32_t>(*at_a_time));
  Range* range = nullptr;
  for (const std::uint32_t index : indices) {
    if (range != nullptr && range->count() == 1) range->set_step(index - range->first());
    if (range == nullptr || last_of(*range) + range->step() != index) {
      range = array.add_ranges();
      range->set_first(index);
      range->set_step(1);
    }
    range->set_count(range->count() + 1);
  }
  return array;
}

Result<std::uint32_t> count_tasks(const protocol::Array& array) {
  std::uint64_t tasks = 0;
  std::uint64_t least = 0;
  for (const Range& range : array.ranges()) {
    if (range.count() == 0 || range.step() == 0 || range.first() < least || last_of(range) > max_task_index)
      return Error{"the array's indices are malformed"};
    least = last_of(range) + 1;
    tasks += range.count();
  }
  if (tasks == 0 || tasks > max_array_tasks) return make_error("an array has 1 to {} tasks", max_array_tasks);
  return static_cast<std::uint32_t>(tasks);
}

std::uint32_t index_at(const protocol::Array& array, std::uint32_t position) {
  auto range = array.ranges().begin();
  for (; position >= range->count(); ++range) position -= range->count();
  return range->first() + (position * range->step());
}

std::optional<std::uint32_t> position_of(const protocol::Array& array, std::uint32_t index) {
  std::uint32_t before = 0;
  for (const Range& range : array.ranges()) {
    if (index >= range.first() && index <= last_of(range) && (index - range.first()) % range.step() == 0)
      return before + ((index - range.first()) / range.step());
    before += range.count();
  }
  return std::nullopt;
}

}  // namespace mpid
