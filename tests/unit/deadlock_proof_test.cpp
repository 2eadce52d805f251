#include "mpid/supervisor/lead/hangs/proof.hpp"

#include <functional>

#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t world = 77;

wire::Snapshot& snapshot(SurveyResult& survey, std::uint32_t rank) {
  return *survey.ranks.at({0, rank}).snapshot;  // NOLINT(bugprone-unchecked-optional-access)
}

// Two ranks that have swapped three frames, and now each wait for the other.
SurveyResult cycle() {
  SurveyResult survey{.world_numbers = {{world, 0}}};
  for (const std::uint32_t rank : {0U, 1U}) {
    const wire::Process other{world, 1 - rank};
    const wire::Transfer need{.purpose = wire::Transfer::Purpose::point_to_point, .peer = other};
    survey.ranks[{0, rank}].snapshot = {.world = world,
                                        .world_size = 2,
                                        .wait_number = 5,
                                        .settled = true,
                                        .waits = {{.call = "MPI_Recv", .needs = {need}}},
                                        .traffic = {{{world, wire::Process::any}, 3, 3, true}, {other, 3, 3}}};
  }
  return survey;
}

// Rank 1 is in MPI_Finalize instead, and rank 0 has other threads.
SurveyResult wait_for_finalizing_rank() {
  SurveyResult survey = cycle();
  survey.ranks.at({0, 1}).status.set_finalizing(true);
  snapshot(survey, 1).finished = true;
  snapshot(survey, 1).waits = {{.call = "MPI_Finalize"}};
  snapshot(survey, 0).has_other_threads = true;
  return survey;
}

using Change = std::function<void(wire::Snapshot&)>;

bool proves(
    SurveyResult first, std::uint32_t rank, const Change& in_both, const Change& in_second = [](wire::Snapshot&) {}) {
  in_both(snapshot(first, rank));
  SurveyResult second = first;
  in_second(snapshot(second, rank));
  return prove_deadlock(first, second).has_value();
}

void nothing(wire::Snapshot& /*snapshot*/) {}

void send_one(wire::Snapshot& snapshot) {
  for (wire::Traffic& traffic : snapshot.traffic) ++traffic.sent;
}

TEST_CASE("a standstill is proved only if every condition holds") {
  CHECK(proves(cycle(), 0, nothing));
  CHECK(!proves(cycle(), 0, send_one));
  CHECK(!proves(cycle(), 0, [](wire::Snapshot& rank) { rank.settled = false; }));
  CHECK(!proves(cycle(), 0, [](wire::Snapshot& rank) { rank.has_other_threads = true; }));
  CHECK(!proves(cycle(), 0, [](wire::Snapshot& rank) { rank.waits[0].open_ended = true; }));
  CHECK(!proves(cycle(), 1, [](wire::Snapshot& rank) { rank.world_size = 3; }));
  CHECK(!proves(cycle(), 0,
                [](wire::Snapshot& rank) { rank.traffic.push_back({{78, wire::Process::any}, 0, 0, true}); }));
  CHECK(!proves(cycle(), 0, nothing, [](wire::Snapshot& rank) { ++rank.wait_number; }));
  CHECK(
      !proves(cycle(), 0, nothing, [](wire::Snapshot& rank) { rank.traffic[0].sent = rank.traffic[0].received = 4; }));
}

TEST_CASE("ranks that are all in MPI_Finalize are about to be released") {
  SurveyResult survey = cycle();
  for (auto& [key, surveyed] : survey.ranks) surveyed.status.set_finalizing(true);
  CHECK(!proves(survey, 0, nothing));
}

TEST_CASE("a desertion is proved only if every condition holds") {
  CHECK(proves(wait_for_finalizing_rank(), 0, nothing));
  CHECK(!proves(wait_for_finalizing_rank(), 0, send_one));
  CHECK(!proves(wait_for_finalizing_rank(), 1, send_one));
  CHECK(!proves(wait_for_finalizing_rank(), 0, [](wire::Snapshot& rank) { rank.waits[0].revocable = true; }));
  CHECK(!proves(wait_for_finalizing_rank(), 0, [](wire::Snapshot& rank) { rank.waits[0].needs_only_one = true; }));
  CHECK(!proves(wait_for_finalizing_rank(), 0,
                [](wire::Snapshot& rank) { rank.waits[0].needs[0].purpose = wire::Transfer::Purpose::other; }));
  CHECK(!proves(
      wait_for_finalizing_rank(), 1, [](wire::Snapshot& rank) { rank.finished = false; },
      [](wire::Snapshot& rank) { rank.finished = true; }));
}

}  // namespace
}  // namespace mpid
