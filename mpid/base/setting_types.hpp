// The types of settings. Each knows how to parse its value, how to print it, and how TOML writes it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/quantity.hpp"
#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/base/text.hpp"

namespace mpid::setting_type {

// The index of `text` in `names`, ignoring case.
Result<std::size_t> choose(std::string_view text, std::span<const std::string_view> names);

template <class Enum, const auto& Names>
struct Choice {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<Enum> parse(std::string_view text) {
    const Result<std::size_t> index = choose(text, Names);
    if (!index) return index.error();
    return static_cast<Enum>(*index);
  }
  static std::string print(Enum value) { return std::string{Names[static_cast<std::size_t>(value)]}; }
};

template <class Integer, std::uint64_t Least, std::uint64_t Most>
struct Number {
  static constexpr SettingShape shape = SettingShape::bare;
  static Result<Integer> parse(std::string_view text) {
    const Result<std::uint64_t> number = parse_number(text, Least, Most);
    if (!number) return number.error();
    return static_cast<Integer>(*number);
  }
  static std::string print(Integer value) { return std::to_string(value); }
};

template <std::uint64_t MostBytes>
struct Size {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::uint64_t> parse(std::string_view text) {
    Result<std::uint64_t> bytes = parse_size(text);
    if (!bytes || *bytes <= MostBytes) return bytes;
    return make_error("{} is more than the limit of {}", in_quotes(text), print(MostBytes));
  }
  static std::string print(std::uint64_t bytes) { return format_size(bytes); }
};

template <std::int64_t LeastMilliseconds>
struct Duration {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::chrono::milliseconds> parse(std::string_view text) {
    constexpr std::chrono::milliseconds least{LeastMilliseconds};
    Result<std::chrono::milliseconds> duration = parse_duration(text);
    if (!duration || *duration >= least) return duration;
    return make_error("{} is less than the minimum of {}", in_quotes(text), print(least));
  }
  static std::string print(std::chrono::milliseconds duration) { return format_duration(duration); }
};

struct Text {
  static constexpr SettingShape shape = SettingShape::text;
  static std::string print(const std::string& text) { return text; }
};

struct HostName : Text {
  static Result<std::string> parse(std::string_view text);
};

struct Network : Text {
  static Result<std::string> parse(std::string_view text);
};

struct Path : Text {
  static Result<std::string> parse(std::string_view text);
};

struct Program : Text {
  static Result<std::string> parse(std::string_view text) { return text.empty() ? std::string{} : Path::parse(text); }
};

struct SocketPath : Text {
  static Result<std::string> parse(std::string_view text);
};

struct Boolean {
  static constexpr SettingShape shape = SettingShape::bare;
  static Result<bool> parse(std::string_view text);
  static std::string print(bool value) { return value ? "true" : "false"; }
};

struct Slots {
  static constexpr SettingShape shape = SettingShape::bare;
  static Result<std::optional<std::uint32_t>> parse(std::string_view text);
  static std::string print(std::optional<std::uint32_t> slots) { return slots ? std::to_string(*slots) : "auto"; }
};

struct Ports {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<PortRange> parse(std::string_view text);
  static std::string print(PortRange range) { return fmt::format("{}-{}", range.first, range.last); }
};

struct Share {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<MemoryShare> parse(std::string_view text);
  static std::string print(MemoryShare share);
};

struct Transports {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::vector<TransportKind>> parse(std::string_view text);
  static std::string print(const std::vector<TransportKind>& transports);
};

struct RdmaDevices {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::vector<std::string>> parse(std::string_view text);
  static std::string print(const std::vector<std::string>& names) { return names.empty() ? "auto" : join(names, ","); }
};

// -1 stands for "auto".
Result<std::int32_t> parse_number_or_auto(std::string_view text, std::int32_t most);

template <std::int32_t Most>
struct NumberOrAuto {
  static constexpr SettingShape shape = SettingShape::bare;
  static Result<std::int32_t> parse(std::string_view text) { return parse_number_or_auto(text, Most); }
  static std::string print(std::int32_t number) { return number < 0 ? "auto" : std::to_string(number); }
};

// In hexadecimal, as InfiniBand's tools show it, or in decimal. -1 stands for "auto".
struct PartitionKey {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::int32_t> parse(std::string_view text);
  static std::string print(std::int32_t key) { return key < 0 ? "auto" : fmt::format("{:#06x}", key); }
};

struct OfiProvider {
  static constexpr SettingShape shape = SettingShape::text;
  static Result<std::string> parse(std::string_view text);
  static std::string print(const std::string& name) { return name.empty() ? "auto" : name; }
};

struct Mtu {
  static constexpr SettingShape shape = SettingShape::bare;
  static Result<std::uint32_t> parse(std::string_view text);
  static std::string print(std::uint32_t bytes) { return bytes == 0 ? "auto" : std::to_string(bytes); }
};

struct Nodes {
  static constexpr SettingShape shape = SettingShape::list;
  static Result<std::vector<NodeEntry>> parse(std::string_view text);
  static std::string print(const std::vector<NodeEntry>& nodes);
};

struct GroupNames {
  static constexpr SettingShape shape = SettingShape::list;
  static Result<std::vector<std::string>> parse(std::string_view text);
  static std::string print(const std::vector<std::string>& names) { return join(names, ","); }
};

}  // namespace mpid::setting_type
