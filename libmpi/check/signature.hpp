// A hash of a type signature. Types that differ only in name, such as MPI_LONG and MPI_INT64_T, hash alike.
#pragma once

#include <cstdint>

#include "libmpi/watch/operation.hpp"

namespace mpid::check {

struct Signature {
  std::uint64_t hash = 0;
  std::uint64_t bytes = 0;
  bool is_untyped = false;  // it has MPI_BYTE or MPI_PACKED, which may stand for anything

  bool agrees_with(const Signature& other) const {
    return bytes == other.bytes && (hash == other.hash || is_untyped || other.is_untyped);
  }
  void fields(auto& visit) { visit(hash, bytes, is_untyped); }
};

Signature signature_of(const watch::Part& part);  // of one block

// Whether the part's signature starts with `start`, as a receive's must with its message's.
bool starts_with(const watch::Part& part, const Signature& start);

}  // namespace mpid::check
