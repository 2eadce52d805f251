#include "mpid/daemon/jobs/history.hpp"

#include "mpid/base/wall_clock.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

TEST_CASE("A full history loses the jobs of the user who has the most in it", "[history]") {
  Loop loop;
  RecordStore records{loop, "/nonexistent"};
  History history{loop, records};
  history.keep_for(std::chrono::hours{1});
  const auto add = [&, now_ms = wall_clock_ms()](std::uint32_t uid, std::size_t number, std::size_t bytes) {
    protocol::JobInfo job;
    job.set_id(fmt::format("{}-{}", uid, number));
    job.set_uid(uid);
    job.set_ended_ms(now_ms + number);
    job.set_command(std::string(bytes, 'x'));
    history.add(job);
  };
  const auto [count, bytes] =
      GENERATE(std::pair{History::max_jobs, std::size_t{1}}, std::pair{std::size_t{24}, History::max_bytes / 24});
  add(1, 0, 1);
  for (std::size_t number = 1; number <= count; ++number) add(2, number, bytes);
  REQUIRE(history.find("1-0"));
  REQUIRE_FALSE(history.find("2-1"));
  REQUIRE(history.find("2-3"));
}

}  // namespace
}  // namespace mpid
