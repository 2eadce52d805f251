#include "mpictl/mpiexec/word_files.hpp"

#include <utility>

#include "mpid/base/text.hpp"
#include "mpid/config/text_file.hpp"

namespace mpid {
namespace {

Result<void> add_words(std::string_view line, std::vector<std::string>& words) {
  char quote = '\0';
  bool is_in_word = false;
  for (const char letter : line) {
    if (quote == '\0' && (letter == ' ' || letter == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!is_in_word && letter == '#') break;
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (letter == quote || (quote == '\0' && (letter == '"' || letter == '\''))) {
      quote = quote == '\0' ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != '\0') return Error{"a quote is not closed"};
  return {};
}

}  // namespace

Result<std::vector<WordLine>> read_word_file(const std::string& path) {
  const Result<std::string> text = read_text_file(path);
  if (!text) return text.error();
  std::vector<WordLine> lines;
  std::size_t number = 0;
  bool goes_on = false;
  for (const std::string_view whole : split_lines(*text)) {
    const std::string place = fmt::format("{}:{}", printable(path), ++number);
    if (!goes_on) lines.push_back({place});
    std::string_view line = trimmed(whole);
    goes_on = line.ends_with('\\') && !line.starts_with('#');
    if (goes_on) line.remove_suffix(1);
    if (const Result<void> added = add_words(line, lines.back().words); !added)
      return added.error().context("{}", place);
  }
  std::erase_if(lines, [](const WordLine& line) { return line.words.empty(); });
  return lines;
}

}  // namespace mpid
