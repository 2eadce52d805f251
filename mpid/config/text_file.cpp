#include "mpid/config/text_file.hpp"

#include <algorithm>
#include <array>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

struct Replacement {
  std::string_view from;
  std::string_view to;
};
constexpr std::array<Replacement, 4> replacements{
    {{"\r\n", "\n"}, {"\r", "\n"}, {"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}}};

}  // namespace

std::string plain_text(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto* const found = std::find_if(replacements.begin(), replacements.end(),
                                           [text](const Replacement& each) { return text.starts_with(each.from); });
    const Replacement step = found != replacements.end() ? *found : Replacement{text.substr(0, 1), text.substr(0, 1)};
    result += step.to;
    text.remove_prefix(step.from.size());
  }
  return result;
}

Result<std::string> read_text_file(const std::string& path) {
  const Result<std::string> bytes = read_file(path, max_file_bytes);
  if (!bytes) return bytes.error();
  if (bytes->find('\0') != std::string::npos) {
    return make_error("{}: not plain text; if it is UTF-16, save it as UTF-8", printable(path));
  }
  return plain_text(*bytes);
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

}  // namespace mpid
