#include "mpictl/display/table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t gap = 2;

bool uses_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view{terminal} != "dumb");
}

// In characters of UTF-8.
std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string painted(const Cell& cell) {
  constexpr int codes[] = {0, 32, 33, 31};
  return fmt::format("\033[{}m{}\033[0m", codes[static_cast<std::size_t>(cell.colour)], cell.text);
}

}  // namespace

Cell::Cell(std::string_view text, Colour colour) : text(printable(text)), colour(colour) {}

std::string format_table(const Table& table) {
  std::vector<std::size_t> widths;
  for (const std::vector<Cell>& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column].text));
    }
  }
  const bool coloured = uses_colour();
  std::string text;
  for (const std::vector<Cell>& row : table) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      line += coloured && cell.colour != Colour::none ? painted(cell) : cell.text;
      if (column + 1 < row.size()) line.append(widths[column] + gap - width_of(cell.text), ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace mpid
