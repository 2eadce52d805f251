#include "mpid/protocol/array.hpp"

#include <random>
#include <set>

#include "mpid/launch/job_id.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/output_pattern.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

TEST_CASE("An array has exactly the indices that were named, in order", "[array]") {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::set<std::uint32_t> indices;
    std::string text;
    for (auto left = 1 + (random() % 30); left > 0; --left) {
      const std::uint32_t index = random() % 50;
      if (indices.insert(index).second) text += std::to_string(index) + ", ";
    }
    const Result<protocol::Array> array = parse_array(text.substr(0, text.size() - 2));
    REQUIRE(array);
    REQUIRE(*count_tasks(*array) == indices.size());
    std::uint32_t position = 0;
    for (std::uint32_t index = 0; index < 60; ++index) {
      REQUIRE(position_of(*array, index) == (indices.contains(index) ? std::optional{position} : std::nullopt));
      if (indices.contains(index)) REQUIRE(index_at(*array, position++) == index);
    }
  }
}

TEST_CASE("A task has one id, and its own output", "[array]") {
  const std::string task = task_id("n1-1k7f9x2ab", 7);
  REQUIRE(is_job_id(task));
  REQUIRE(was_taken_by(task, "n1"));
  for (const char* other : {"n1-1k7f9x2ab_07", "n1-1k7f9x2ab_", "n1-1k7f9x2ab_7_7", "n1-1k7f9x2ab_/"})
    REQUIRE_FALSE(is_job_id(other));
  REQUIRE(*expand_output_pattern("%A/%a.%r.%j%%a", task, 3) == "n1-1k7f9x2ab/7.3.n1-1k7f9x2ab_7%a");
}

}  // namespace
}  // namespace mpid
