// Arrays of jobs. The id of a task is its array's and its index, as in "n1-1k7f9x2ab_7".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mpid/base/result.hpp"

namespace mpid {
namespace protocol {
class Array;
}

inline constexpr std::uint32_t max_array_tasks = 100'000;
inline constexpr std::uint32_t max_task_index = 999'999'999;

std::string task_id(std::string_view array, std::uint32_t index);
std::string_view array_in(std::string_view id);  // all of `id`, unless it is a task's
std::optional<std::uint32_t> task_index_in(std::string_view id);

// "1-50", "0-90:10", "1,4,7-9", each with an optional "%8" for how many run at a time. The indices may come in any
// order.
Result<protocol::Array> parse_array(std::string_view text);
Result<std::uint32_t> count_tasks(const protocol::Array& array);  // also checks it

// A position counts an array's tasks from 0.
std::uint32_t index_at(const protocol::Array& array, std::uint32_t position);
std::optional<std::uint32_t> position_of(const protocol::Array& array, std::uint32_t index);

}  // namespace mpid
