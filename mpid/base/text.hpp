// Small operations on text, and the means to show a user's text safely.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mpid {

// `text` for one line of a terminal or log: control characters and bytes that are not UTF-8 become \n, \x1b and so on.
std::string printable(std::string_view text);

// `text` for an error message: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// "; did you mean 'WORD'?" with the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);  // of ASCII letters

// The parts of `text` between any of the `separators`. Empty parts are left out.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> parts, std::string_view separator);

}  // namespace mpid
