#include "libmpi/transport/ofi/watchdog.hpp"

#include <optional>

#include "tests/unit/catch.hpp"

namespace {

using mpid::millisecond_ns;
using mpid::second_ns;
using mpid::transport::ofi::Watchdog;

constexpr std::int64_t limit_ns = 18 * second_ns;
constexpr std::int64_t tick_ns = 250 * millisecond_ns;
constexpr std::int64_t hour_ns = 3600 * second_ns;

// When the path is called broken, if that is within an hour. `delay_of` gives the time that the nth answer takes.
std::optional<std::int64_t> verdict_ns(const auto& delay_of, std::int64_t progress_spacing_ns = 2 * hour_ns) {
  Watchdog watchdog{limit_ns};
  std::optional<std::int64_t> answer_ns;
  int questions = 0;
  for (std::int64_t now_ns = 0; now_ns < hour_ns; now_ns += tick_ns) {
    if (answer_ns && *answer_ns <= now_ns) {
      watchdog.on_answer(*answer_ns);
      answer_ns.reset();
    }
    const Watchdog::Verdict verdict = watchdog.tick(now_ns, true, now_ns / progress_spacing_ns);
    if (verdict == Watchdog::Verdict::broken) return now_ns;
    if (verdict == Watchdog::Verdict::ask) answer_ns = now_ns + delay_of(++questions);
  }
  return std::nullopt;
}

std::int64_t at_once(int /*question*/) { return millisecond_ns; }

}  // namespace

TEST_CASE("a path on which nothing moves to a peer in MPI is broken at the limit") {
  CHECK(verdict_ns(at_once) == limit_ns);
}

TEST_CASE("also if the peer's node is busy, and some answers are slow") {
  CHECK(verdict_ns([](int question) { return question % 20 == 0 ? second_ns : millisecond_ns; }) == limit_ns);
}

TEST_CASE("a peer that only looks into MPI now and then gets many more looks") {
  const std::optional<std::int64_t> verdict = verdict_ns([](int) { return 2 * second_ns; });
  REQUIRE(verdict);
  CHECK(*verdict > 100 * (2 * second_ns));
}

TEST_CASE("a peer that computes is never blamed") {
  CHECK_FALSE(verdict_ns([](int) { return 2 * hour_ns; }));
}

TEST_CASE("nor is a path that is only slow") {
  CHECK_FALSE(verdict_ns(at_once, limit_ns - second_ns));
  CHECK_FALSE(verdict_ns([](int) { return 2 * second_ns; }, 60 * second_ns));
}
