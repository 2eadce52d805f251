// Parsing and formatting for PMI-1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace mpid {

inline constexpr std::size_t max_pmi_key_bytes = 256;
inline constexpr std::size_t max_pmi_value_bytes = 1024;
inline constexpr std::size_t max_pmi_line_bytes = 4096;

// The value of `key` in a line of KEY=VALUE words. That of `value` may have blanks, and runs to the end of the line.
std::optional<std::string_view> pmi_field(std::string_view line, std::string_view key);

// The value of PMI_process_mapping, which its reader repeats until every rank has a node. Absent if it is too long.
std::optional<std::string> pmi_process_mapping(std::span<const std::uint32_t> node_of_rank);

}  // namespace mpid
