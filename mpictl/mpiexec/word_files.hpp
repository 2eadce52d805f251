// Files whose lines are parts of a command line: those of --app, -configfile and -tune.
#pragma once

#include <string>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

struct WordLine {
  std::string place;  // FILE:LINE
  std::vector<std::string> words;
};

// Blanks separate words, except within quotes. "#" starts a comment where a word could, and a backslash at the end of a
// line joins the next. Lines without words are left out.
Result<std::vector<WordLine>> read_word_file(const std::string& path);

}  // namespace mpid
