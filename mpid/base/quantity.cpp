#include "mpid/base/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Wide = __uint128_t;  // holds any 64-bit number times any unit

constexpr std::string_view digits = "0123456789";
constexpr std::array<std::string_view, 6> size_units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};

struct TimeUnit {
  std::string_view symbol;
  std::string_view other_names;
  std::uint64_t milliseconds;
};
constexpr std::uint64_t second = 1000;
constexpr std::uint64_t day = second * 86400;
constexpr std::uint64_t longest_duration = day * 3653;
constexpr std::array<TimeUnit, 5> time_units{{{"d", "day days", day},
                                              {"h", "hr hrs hour hours", second * 3600},
                                              {"m", "min mins minute minutes", second * 60},
                                              {"s", "sec secs second seconds", second},
                                              {"ms", "msec millisecond milliseconds", 1}}};

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || rest != end) return std::nullopt;
  return value;
}

// Removes the leading characters that are among `set`, and the blanks after them.
std::string_view take(std::string_view& text, std::string_view set) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(set));
  text = trimmed(text.substr(taken.size()));
  return taken;
}

// A decimal number times its unit. It rounds up, so that nothing small becomes 0, which often means "no limit".
std::optional<Wide> scaled(std::string_view number, std::uint64_t unit) {
  const std::size_t point = number.find('.');
  const std::optional<std::uint64_t> whole = point == 0 ? 0 : whole_number(number.substr(0, point));
  if (!whole) return std::nullopt;
  if (point == std::string_view::npos) return Wide{*whole} * unit;
  const std::string_view decimals = number.substr(point + 1);
  const std::optional<std::uint64_t> fraction = whole_number(decimals);
  if (!fraction || decimals.size() > 18 || (unit == 1 && *fraction != 0)) return std::nullopt;
  Wide divisor = 1;
  for (std::size_t i = 0; i < decimals.size(); ++i) divisor *= 10;
  return Wide{*whole} * unit + (Wide{*fraction} * unit + divisor - 1) / divisor;
}

std::optional<std::uint64_t> size_unit(std::string_view name) {
  if (name.empty() || name == "b" || name == "bytes") return 1;
  const std::size_t power = std::string_view{"kmgtp"}.find(name[0]);
  const std::string_view rest = name.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) return {};
  return std::uint64_t{1024} << (10 * power);
}

std::optional<std::uint64_t> time_unit(std::string_view name) {
  for (const TimeUnit& unit : time_units) {
    const std::vector<std::string_view> names = split(unit.other_names, " ");
    if (name == unit.symbol || std::find(names.begin(), names.end(), name) != names.end()) return unit.milliseconds;
  }
  return std::nullopt;
}

// "01:30:00". Two fields are refused: Slurm reads them as minutes and seconds, and others as hours and minutes.
std::optional<Wide> clock_time(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ":");
  if (fields.size() != 3 || std::count(text.begin(), text.end(), ':') != 2) return std::nullopt;
  Wide seconds = 0;
  for (const std::string_view& field : fields) {
    const std::optional<std::uint64_t> value = whole_number(field);
    if (!value || (&field != fields.data() && *value > 59)) return std::nullopt;
    seconds = seconds * 60 + *value;
  }
  return seconds * second;
}

// "1h 30min", or a bare number of seconds.
std::optional<Wide> sum_of_terms(std::string_view text) {
  if (text.find_first_not_of("0123456789.") == std::string_view::npos) return scaled(text, second);
  Wide sum = 0;
  while (!text.empty()) {
    const std::string_view number = take(text, "0123456789.");
    const std::optional<std::uint64_t> unit = time_unit(take(text, "abcdefghijklmnopqrstuvwxyz"));
    const std::optional<Wide> term = unit ? scaled(number, *unit) : std::nullopt;
    if (!term) return std::nullopt;
    sum += *term;
  }
  return sum;
}

}  // namespace

Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const std::string_view number = trimmed(text);
  const std::optional<std::uint64_t> value = whole_number(number);
  if (value && *value >= least && *value <= most) return *value;
  const bool all_digits = !number.empty() && number.find_first_not_of(digits) == std::string_view::npos;
  return make_error("{} is not {} {} to {}", in_quotes(text), all_digits ? "in the range" : "a whole number from",
                    least, most);
}

Result<std::vector<std::uint32_t>> parse_ranges(std::string_view text, std::uint32_t most) {
  std::vector<std::uint32_t> numbers;
  for (const std::string_view range : split(text, ", ")) {
    const std::size_t dash = range.find('-');
    const Result<std::uint64_t> first = parse_number(range.substr(0, dash), 0, most);
    const Result<std::uint64_t> last =
        first && dash != std::string_view::npos ? parse_number(range.substr(dash + 1), *first, most) : first;
    if (!last) return last.error();
    if (numbers.size() + (*last - *first) > most) return make_error("{} has too many numbers", in_quotes(text));
    for (std::uint64_t number = *first; number <= *last; ++number)
      numbers.push_back(static_cast<std::uint32_t>(number));
  }
  if (numbers.empty()) return make_error("{} is not a list such as 0-3,8", in_quotes(text));
  return numbers;
}

std::string format_ranges(std::span<const std::uint32_t> numbers, std::size_t max_length) {
  std::string text;
  for (std::size_t first = 0; first < numbers.size();) {
    if (text.size() > max_length) return text + ",...";
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
    first = last + 1;
  }
  return text;
}

Result<std::uint64_t> parse_size(std::string_view text) {
  std::string_view rest = trimmed(text);
  const std::string_view number = take(rest, "0123456789.");
  const std::optional<std::uint64_t> unit = size_unit(lowercase(rest));
  const std::optional<Wide> bytes = unit ? scaled(number, *unit) : std::nullopt;
  if (!bytes) return make_error("{} is not a size, such as 4096, 64KiB or 1.5G", in_quotes(text));
  if (*bytes > Wide{std::numeric_limits<std::int64_t>::max()}) return make_error("{} is too large", in_quotes(text));
  return static_cast<std::uint64_t>(*bytes);
}

std::string format_size(std::uint64_t bytes) {
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < size_units.size(); ++unit) bytes /= 1024;
  return fmt::format("{}{}", bytes, size_units[unit]);
}

std::string format_rounded_size(std::uint64_t bytes) {
  const auto tenths_of = [bytes](std::size_t unit) {
    const Wide unit_bytes = Wide{1} << (10 * unit);
    return static_cast<std::uint64_t>((Wide{bytes} * 10 + unit_bytes / 2) / unit_bytes);
  };
  if (bytes < 1024) return fmt::format("{} B", bytes);
  std::size_t unit = 1;
  while (unit + 1 < size_units.size() && tenths_of(unit) >= 10235) ++unit;
  const std::uint64_t tenths = tenths_of(unit);
  if (tenths >= 100 || tenths % 10 == 0) return fmt::format("{} {}", (tenths + 5) / 10, size_units[unit]);
  return fmt::format("{}.{} {}", tenths / 10, tenths % 10, size_units[unit]);
}

Result<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const std::string lower = lowercase(trimmed(text));
  const std::optional<Wide> total = lower.find(':') == std::string::npos ? sum_of_terms(lower) : clock_time(lower);
  if (!total) return make_error("{} is not a duration, such as 30s, 10min, 1h30m or 01:30:00", in_quotes(text));
  if (*total > longest_duration) return make_error("{} is longer than the limit of ten years", in_quotes(text));
  return std::chrono::milliseconds{static_cast<std::int64_t>(*total)};
}

std::string format_duration(std::chrono::milliseconds duration) {
  if (duration.count() <= 0) return "0s";
  auto rest = static_cast<std::uint64_t>(duration.count());
  std::string text;
  for (const TimeUnit& unit : time_units) {
    if (rest >= unit.milliseconds) text += fmt::format("{}{}", rest / unit.milliseconds, unit.symbol);
    rest %= unit.milliseconds;
  }
  return text;
}

}  // namespace mpid
