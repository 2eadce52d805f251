#include "libmpi/comm/grid.hpp"

#include <algorithm>
#include <climits>

#include "tests/unit/catch.hpp"

namespace mpid::comm {
namespace {

std::vector<int> balanced(int processes, std::vector<int> sizes) {
  balance_grid(processes, sizes);
  return sizes;
}

int least_spread_of_three(int number) {
  int least = number;
  for (int smallest = 1; smallest * smallest * smallest <= number; ++smallest) {
    for (int middle = smallest; smallest * middle * middle <= number; ++middle) {
      if (number % (smallest * middle) == 0) least = std::min(least, number / (smallest * middle) - smallest);
    }
  }
  return least;
}

TEST_CASE("no three dimensions lie closer together than the balanced ones") {
  for (int processes = 1; processes <= 3000; ++processes) {
    const std::vector<int> sizes = balanced(processes, {0, 0, 0});
    REQUIRE(sizes[0] * sizes[1] * sizes[2] == processes);
    REQUIRE(std::is_sorted(sizes.rbegin(), sizes.rend()));
    REQUIRE(sizes.front() - sizes.back() == least_spread_of_three(processes));
  }
}

TEST_CASE("of two grids with the same spread, the one with the larger last dimensions wins") {
  CHECK(balanced(5040, {0, 0, 0}) == std::vector{21, 16, 15});              // not 20, 18, 14
  CHECK(balanced(98784, {0, 0, 0, 0, 0}) == std::vector{14, 14, 9, 8, 7});  // not 14, 12, 12, 7, 7
}

TEST_CASE("the largest numbers, and those with most divisors, are balanced too") {
  CHECK(balanced(INT_MAX, {0, 0}) == std::vector{INT_MAX, 1});
  CHECK(balanced(2095133040, std::vector(1000, 0)).front() == 19);
  CHECK(balanced(1 << 30, std::vector(30, 0)) == std::vector(30, 2));
  for (std::size_t count = 2; count < 20; ++count) CHECK(balanced(2095133040, std::vector(count, 0)).front() >= 19);
}

}  // namespace
}  // namespace mpid::comm
