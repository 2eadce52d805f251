#include "mpid/config/toml_file.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ASSERT(condition) static_cast<void>(0)  // some fail on bad input that the parser then reports well
#include <toml++/toml.h>

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/text_file.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_key_parts = 64;
constexpr std::size_t max_key_bytes = std::size_t{16} << 20;

// toml++ recurses once for each part of a dotted key, without a limit. Dots in quotes and comments part nothing.
bool has_too_deep_a_key(std::string_view line) {
  std::size_t dots = 0;
  char quote = 0;
  for (std::size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    if (quote == '"' && line[i] == '\\') {
      ++i;
    } else if (quote != 0) {
      if (line[i] == quote) quote = 0;
    } else if (line[i] == '"' || line[i] == '\'') {
      quote = line[i];
    } else if (line[i] == '.') {
      ++dots;
    }
  }
  return dots >= max_key_parts;
}

Result<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return std::string{truth->get() ? "true" : "false"};
  return make_error("expected text in quotes, a number, true, false, or a list of such");
}

Result<std::string> value_text(const toml::node& node) {
  const toml::array* const list = node.as_array();
  if (list == nullptr) return scalar_text(node);
  std::vector<std::string> items;
  for (const toml::node& item : *list) {
    Result<std::string> text = scalar_text(item);
    if (!text) return text;
    items.push_back(std::move(*text));
  }
  return join(items, ",");
}

Result<void> flatten(const toml::node& node, const std::string& path, const std::vector<std::string>& keys,
                     std::vector<TomlEntry>& entries, std::size_t& key_bytes) {
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      if ((key_bytes += key.str().size() + join(keys, ".").size()) > max_key_bytes) {
        return make_error("{}: its keys, each with the name of its table, exceed the limit of {}", printable(path),
                          format_size(max_key_bytes));
      }
      std::vector<std::string> longer = keys;
      longer.emplace_back(key.str());
      if (const Result<void> added = flatten(value, path, longer, entries, key_bytes); !added) return added.error();
    }
    return {};
  }
  const std::uint32_t line = node.source().begin.line;
  std::string origin = fmt::format("{}:{}", printable(path), line);
  Result<std::string> text = value_text(node);
  if (!text) return text.error().context("{}: {}", origin, printable(keys.back()));
  entries.push_back({.keys = keys, .text = std::move(*text), .origin = std::move(origin), .line = line});
  return {};
}

// toml++ speaks of its grammar, so the line itself goes with its words, and the cure for the commonest slip.
Error syntax_error(const toml::parse_error& error, const std::string& path,
                   const std::vector<std::string_view>& lines) {
  const std::size_t number = error.source().begin.line;
  const std::string_view line = number >= 1 && number <= lines.size() ? trimmed(lines[number - 1]) : "";
  const bool lacks_quotes = line.find('=') != std::string_view::npos &&
                            line.find_first_of("\"'") == std::string_view::npos &&
                            error.description().find("redefine") == std::string_view::npos;
  return make_error("{}:{}: {} is not valid TOML ({}){}", printable(path), number, in_quotes(line),
                    printable(error.description()), lacks_quotes ? R"(; text needs quotes, as in grace = "5s")" : "");
}

}  // namespace

Result<std::vector<TomlEntry>> read_toml_file(const std::string& path) {
  const Result<std::string> text = read_text_file(path);
  if (!text) return text.error();
  const std::vector<std::string_view> lines = split_lines(*text);
  if (const auto deep = std::find_if(lines.begin(), lines.end(), has_too_deep_a_key); deep != lines.end()) {
    return make_error("{}:{}: a key has more than {} parts", printable(path), deep - lines.begin() + 1, max_key_parts);
  }
  const toml::parse_result document = toml::parse(*text);
  if (!document) return syntax_error(document.error(), path, lines);
  std::vector<TomlEntry> entries;
  std::size_t key_bytes = 0;
  if (const Result<void> flattened = flatten(document.table(), path, {}, entries, key_bytes); !flattened)
    return flattened.error();
  std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.line < b.line; });
  return entries;
}

}  // namespace mpid
