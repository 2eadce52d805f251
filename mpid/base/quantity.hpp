// Numbers, sizes and durations as people write them. Errors quote the text and show a good example.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t least, std::uint64_t most);

// "0-3,8". The numbers keep their order, and there are at most `most` + 1 of them.
Result<std::vector<std::uint32_t>> parse_ranges(std::string_view text, std::uint32_t most);
std::string format_ranges(std::span<const std::uint32_t> numbers, std::size_t max_length = 120);  // ascending ones

// "4096", "64KiB", "200M", "1.5 GB". Every unit is a power of 1024, as in systemd and Slurm.
Result<std::uint64_t> parse_size(std::string_view text);
std::string format_size(std::uint64_t bytes);          // exact: "64KiB", "1000B"
std::string format_rounded_size(std::uint64_t bytes);  // for people: "1.2 GiB"

// "250ms", "1.5s", "10min", "1h30m", "7d", "01:30:00". A bare number counts seconds. At most ten years.
Result<std::chrono::milliseconds> parse_duration(std::string_view text);
std::string format_duration(std::chrono::milliseconds duration);  // exact: "1h30m", "1s500ms"

}  // namespace mpid
