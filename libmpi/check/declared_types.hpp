#pragma once

#include <string>

#include "libmpi/check/dwarf.hpp"
#include "libmpi/watch/operation.hpp"

namespace mpid::check {

// Memory whose type the program has declared.
struct Declared {
  const char* name;
  Dwarf_Die type;
  Count offset;     // of the buffer in it
  bool is_pointee;  // the name is that of a pointer, so more items may follow
};

// Compares the first elements of a buffer with what is declared at their places. Returns the mistake, if there is one.
// Bytes and characters fit everything, on either side.
std::string compare_with_type(const watch::Part& part, const Declared& declared);

}  // namespace mpid::check
