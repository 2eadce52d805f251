#include "libmpi/fortran/texts.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "libmpi/fortran/arguments.hpp"

namespace mpid::fortran {
namespace {

constexpr char unwritten[] = "\xff";

// `out` has room for length + 1 characters.
char* copy_trimmed(const char* text, std::size_t length, char* out, bool keep_leading_blanks = false) {
  const char* end = text + length;
  while (end != text && end[-1] == ' ') --end;
  while (!keep_leading_blanks && text != end && *text == ' ') ++text;
  *std::copy(text, end, out) = '\0';
  return out;
}

std::size_t row_length(const char* matrix, std::size_t length, std::size_t rows, std::size_t row) {
  for (std::size_t column = 0;; ++column) {
    const char* text = matrix + ((column * rows) + row) * length;
    if (std::all_of(text, text + length, [](char character) { return character == ' '; })) return column;
  }
}

std::size_t longest_row(const char* matrix, std::size_t length, std::size_t rows) {
  std::size_t longest = 0;
  for (std::size_t row = 0; row < rows; ++row) longest = std::max(longest, row_length(matrix, length, rows, row));
  return longest;
}

bool is_no_list(const void* original) {
  return is_sentinel(original, &Sentinels::argv_null) || is_sentinel(original, &Sentinels::argvs_null);
}

}  // namespace

Text::Text(const char* text, std::size_t length, bool keep_leading_blanks) : characters_(length + 1) {
  copy_trimmed(text, length, characters_.data(), keep_leading_blanks);
}

TextResult::TextResult(char* text, std::size_t length)
    : text_(text), length_(length), characters_(length + std::max(MPI_MAX_LIBRARY_VERSION_STRING, MPI_MAX_PORT_NAME)) {
  std::memcpy(characters_.data(), unwritten, sizeof unwritten);
}

TextResult::~TextResult() {
  if (std::strcmp(characters_.data(), unwritten) == 0) return;
  char* end = std::copy_n(characters_.data(), strnlen(characters_.data(), length_), text_);
  std::fill(end, text_ + length_, ' ');
}

TextLength::TextLength(int* length)
    : length_(length), with_terminator_(*length > 0 && *length < INT_MAX ? *length + 1 : *length) {}

TextLength::~TextLength() {
  if (with_terminator_ > 0) *length_ = with_terminator_ - 1;
}

TextList::TextList(const char* texts, std::size_t length, int count)
    : characters_(count * (length + 1)), pointers_(count) {
  for (std::size_t index = 0; index < static_cast<std::size_t>(count); ++index) {
    pointers_[index] = copy_trimmed(texts + (index * length), length, &characters_[index * (length + 1)]);
  }
}

ArgumentLists::ArgumentLists(const char* matrix, std::size_t length, int count, int root, MPI_Fint comm)
    : rows_(is_no_list(original_of(matrix)) ? 0 : at_root(count, root, comm)),
      columns_(longest_row(matrix, length, rows_) + 1),
      characters_(rows_ * columns_ * (length + 1)),
      pointers_(rows_ * columns_),
      lists_(rows_) {
  for (std::size_t row = 0; row < rows_; ++row) {
    char** list = lists_[row] = &pointers_[row * columns_];
    const std::size_t used = row_length(matrix, length, rows_, row);
    for (std::size_t column = 0; column < used; ++column) {
      const std::size_t index = (column * rows_) + row;
      list[column] = copy_trimmed(matrix + (index * length), length, &characters_[index * (length + 1)]);
    }
    list[used] = nullptr;
  }
}

}  // namespace mpid::fortran
