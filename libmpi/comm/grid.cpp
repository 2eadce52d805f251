#include "libmpi/comm/grid.hpp"

#include <algorithm>
#include <limits>

#include "libmpi/p2p/request.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::comm {
namespace {

bool lies_on(const Topology::Dimension& dimension, std::int64_t coordinate) {
  return dimension.periodic || (coordinate >= 0 && coordinate < dimension.size);
}

int wrapped(const Topology::Dimension& dimension, std::int64_t coordinate) {
  return static_cast<int>((coordinate % dimension.size + dimension.size) % dimension.size);
}

bool power_exceeds(std::int64_t base, std::size_t exponent, std::int64_t bound) {
  std::int64_t power = 1;
  for (; exponent > 0 && power <= bound; --exponent) power *= base;
  return power > bound;
}

// Splits a number into descending factors whose largest and smallest differ least. On a tie, the split whose small
// factors are larger wins.
class FactorSearch {
 public:
  FactorSearch(int number, std::size_t count) : count_(count) {
    for (int divisor = 1; divisor <= number / divisor; ++divisor) {
      if (number % divisor != 0) continue;
      divisors_.push_back(divisor);
      if (divisor != number / divisor) divisors_.push_back(number / divisor);
    }
    std::ranges::sort(divisors_);
    extend(number);
  }

  const std::vector<int>& best() const { return best_; }

 private:
  void extend(int rest) {  // NOLINT(misc-no-recursion): at most 31 deep
    const std::size_t missing = count_ - chosen_.size();
    if (!chosen_.empty() && !can_improve(rest, missing)) return;
    if (missing == 0) {
      if (is_better()) best_ = chosen_;
      return;
    }
    for (const int factor : divisors_) {
      if (factor > rest || (!chosen_.empty() && factor > chosen_.back())) break;
      if (rest % factor != 0 || !power_exceeds(factor, missing, rest - 1)) continue;
      chosen_.push_back(factor);
      extend(rest / factor);
      chosen_.pop_back();
    }
  }

  static int spread(const std::vector<int>& factors) { return factors.front() - factors.back(); }

  bool is_better() const {
    return best_.empty() || spread(chosen_) < spread(best_) ||
           std::lexicographical_compare(best_.rbegin(), best_.rend(), chosen_.rbegin(), chosen_.rend());
  }

  bool can_improve(int rest, std::size_t missing) const {
    if (best_.empty()) return true;
    const std::int64_t least_allowed = chosen_.front() - spread(best_);  // at least 1, as first factors only rise
    return chosen_.back() >= least_allowed && !power_exceeds(least_allowed, missing, rest);
  }

  std::size_t count_;
  std::vector<int> divisors_;
  std::vector<int> chosen_;
  std::vector<int> best_;
};

}  // namespace

int grid_size(Dimensions dimensions, int processes) {
  std::int64_t points = 1;
  for (const Topology::Dimension& dimension : dimensions) {
    if (dimension.size <= 0) fail(ErrorCode::dims, "a dimension has the size {}", dimension.size);
    points *= dimension.size;
    if (points > processes) fail(ErrorCode::arg, "the grid has more points than the communicator's {}", processes);
  }
  return static_cast<int>(points);
}

std::vector<int> grid_coordinates(Dimensions dimensions, int rank) {
  std::vector<int> coordinates(dimensions.size());
  for (std::size_t index = dimensions.size(); index-- > 0;) {
    coordinates[index] = rank % dimensions[index].size;
    rank /= dimensions[index].size;
  }
  return coordinates;
}

int grid_rank(Dimensions dimensions, std::span<const int> coordinates) {
  int rank = 0;
  for (std::size_t index = 0; index < dimensions.size(); ++index) {
    const Topology::Dimension& dimension = dimensions[index];
    if (!lies_on(dimension, coordinates[index])) {
      fail(ErrorCode::arg, "coordinate {} is outside dimension {}, which has the size {} and is not periodic",
           coordinates[index], index, dimension.size);
    }
    rank = rank * dimension.size + wrapped(dimension, coordinates[index]);
  }
  return rank;
}

int grid_neighbour(Dimensions dimensions, int rank, std::size_t direction, std::int64_t steps) {
  std::vector<int> coordinates = grid_coordinates(dimensions, rank);
  const std::int64_t coordinate = coordinates[direction] + steps;
  if (!lies_on(dimensions[direction], coordinate)) return p2p::no_process;
  coordinates[direction] = wrapped(dimensions[direction], coordinate);
  return grid_rank(dimensions, coordinates);
}

void balance_grid(int processes, std::span<int> sizes) {
  if (processes <= 0) fail(ErrorCode::arg, "a grid cannot have {} processes", processes);
  int rest = processes;
  for (const int size : sizes) {
    if (size < 0) fail(ErrorCode::dims, "a dimension has the size {}", size);
    if (size == 0) continue;
    if (rest % size != 0) fail(ErrorCode::dims, "the given dimensions do not divide {}", processes);
    rest /= size;
  }
  const auto open = static_cast<std::size_t>(std::ranges::count(sizes, 0));
  if (open == 0) {
    if (rest != 1) fail(ErrorCode::dims, "the given dimensions do not multiply to {}", processes);
    return;
  }
  // An int has fewer prime factors than bits, so any further dimensions have the size 1.
  std::vector<int> factors = FactorSearch{rest, std::min<std::size_t>(open, std::numeric_limits<int>::digits)}.best();
  factors.resize(open, 1);
  auto factor = factors.begin();
  for (int& size : sizes) {
    if (size == 0) size = *factor++;
  }
}

}  // namespace mpid::comm
