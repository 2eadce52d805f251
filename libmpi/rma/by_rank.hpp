#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace mpid::rma {

// The consecutive ranks of a window that share memory with this one, itself included.
struct NearRanks {
  int first = 0;
  int count = 0;
};

// What a window keeps for each rank that it deals with. Near ranks are in an array, for the fast paths. The others take
// memory from their first use. References stay valid.
template <class T>
class ByRank {
 public:
  explicit ByRank(NearRanks near) : first_(near.first), near_(near.count) {}

  const T* find_near(int rank) const {
    const auto index = static_cast<std::size_t>(rank) - static_cast<std::size_t>(first_);
    return index < near_.size() ? &near_[index] : nullptr;
  }
  const T* find(int rank) const {
    if (const T* near = find_near(rank)) [[likely]]
      return near;
    const auto found = far_.find(rank);
    return found == far_.end() ? nullptr : &found->second;
  }
  T& operator[](int rank) { return find_near(rank) != nullptr ? near_[rank - first_] : far_[rank]; }

  // Calls `visit(rank, value)`, which may add others.
  void for_each(const auto& visit) {
    for (std::size_t index = 0; index < near_.size(); ++index) visit(first_ + static_cast<int>(index), near_[index]);
    for (auto& [rank, value] : far_) visit(rank, value);
  }

 private:
  int first_;
  std::vector<T> near_;
  std::map<int, T> far_;
};

}  // namespace mpid::rma
