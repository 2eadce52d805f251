// What a foreign launcher offers its ranks, be it by PMI-1 or by PMIx. What a rank has put, the others can get after
// the next barrier.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid::bootstrap {

inline constexpr std::uint64_t max_foreign_ranks = 1 << 20;

class KeyValueSpace {
 public:
  virtual ~KeyValueSpace() = default;

  // A key names its rank if others put the same. Neither it nor the value has blanks or `=`.
  virtual Result<void> put(std::string_view key, std::string_view value) = 0;
  virtual Result<std::string> get(std::uint32_t from_rank, std::string_view key) = 0;

  virtual Result<void> barrier() = 0;
  virtual Result<void> enter_barrier() = 0;
  virtual Result<bool> has_left_barrier() = 0;  // does not wait
  virtual int socket() const = 0;               // readable when that may have changed

  virtual Result<void> finalize() = 0;
  virtual void abort(int status) = 0;  // from any thread
};

struct ForeignWorld {
  std::uint32_t rank = 0;
  std::uint32_t app_number = 0;
  std::vector<std::uint32_t> node_of_rank;
};

}  // namespace mpid::bootstrap
