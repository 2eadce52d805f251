// Converters of strings; see arguments.hpp. Fortran's are padded with blanks, and their length is a hidden argument.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "libmpi/fortran/scratch.hpp"

namespace mpid::fortran {

// An input string, without blanks at either end.
class Text {
 public:
  Text(const char* text, std::size_t length) : Text(text, length, false) {}
  operator const char*() const { return characters_.data(); }

 protected:
  Text(const char* text, std::size_t length, bool keep_leading_blanks);

 private:
  Scratch<char, 256> characters_;
};

// An input string, without trailing blanks.
class Name : public Text {
 public:
  Name(const char* text, std::size_t length) : Text(text, length, true) {}
};

// The user's string changes only if the C function writes one.
class TextResult {
 public:
  TextResult(char* text, std::size_t length);
  ~TextResult();
  operator char*() const { return characters_.data(); }

 private:
  char* text_;
  std::size_t length_;
  Scratch<char> characters_;
};

// A length that counts the terminator in C, but not in Fortran.
class TextLength {
 public:
  explicit TextLength(int* length);
  TextLength(const TextLength&) = delete;
  ~TextLength();
  operator int*() { return &with_terminator_; }

 private:
  int* length_;
  int with_terminator_;
};

class TextList {
 public:
  TextList(const char* texts, std::size_t length, int count);
  operator char**() const { return pointers_.data(); }

 private:
  Scratch<char> characters_;
  Scratch<char*> pointers_;
};

// The arguments of `count` programs, at the root only: a matrix with a row for each, which ends at a blank string.
class ArgumentLists {
 public:
  ArgumentLists(const char* matrix, std::size_t length, int count, int root, MPI_Fint comm);
  operator char***() const { return rows_ == 0 ? MPI_ARGVS_NULL : lists_.data(); }
  operator char**() const { return rows_ == 0 ? MPI_ARGV_NULL : lists_[0]; }

 private:
  std::size_t rows_;
  std::size_t columns_;  // of the longest row, with its blank string
  Scratch<char> characters_;
  Scratch<char*> pointers_;
  Scratch<char**> lists_;
};

}  // namespace mpid::fortran
