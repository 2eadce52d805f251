// Aligned columns for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mpid {

// Shown only on a terminal, and never with NO_COLOR.
enum class Colour : std::uint8_t { none, green, yellow, red };

struct Cell {
  Cell(std::string_view text, Colour colour = Colour::none);  // the text is made printable
  Cell(const std::string& text) : Cell(std::string_view{text}) {}
  Cell(const char* text) : Cell(std::string_view{text}) {}
  Cell(std::uint64_t number) : Cell(std::to_string(number)) {}

  std::string text;
  Colour colour;
};

using Table = std::vector<std::vector<Cell>>;

// For standard output. A row's last cell may be of any length without widening its column.
std::string format_table(const Table& table);

}  // namespace mpid
