#include "mpid/supervisor/lead/job_state.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <random>
#include <vector>

#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;
using Orders = JobState::Orders;

constexpr auto grace = 5s;
const Cause crash = make_failure(139, "rank 1 crashed");
const Cause cancellation = make_cancellation(143, "cancelled by bob");

Cause loss_of_node() { return make_refusal("lost node n2"); }

JobState running_job() {
  JobState job;
  job.submitted(grace);
  REQUIRE(job.try_start(true, true));
  job.ranks_started();
  return job;
}

Cause at_once(Cause cause) {
  cause.set_at_once(true);
  return cause;
}

std::string outcome(const JobState& job, const JobState::Remarks& remarks = {}) {
  const protocol::JobResult result = job.result(remarks);
  return fmt::format("{}{} {}", result.exit_status(), result.cancelled() ? " cancelled" : "", result.reason());
}

}  // namespace

TEST_CASE("a job that succeeds goes through every phase once") {
  std::string phases;
  JobState job{[&](Phase phase) { phases += fmt::format("{} ", name_of(phase)); }};
  job.submitted(grace);
  CHECK(job.why_no_inspection() == "the job has not started yet");
  CHECK(job.try_start(true, true));
  job.ranks_started();
  CHECK(!job.why_no_inspection());
  CHECK(job.all_ranks_ended() == Orders{.terminate = 0});
  CHECK(job.why_no_inspection() == "the job is ending");
  CHECK(!job.awaits_output());
  job.all_nodes_gone();
  CHECK(job.awaits_output());
  CHECK(job.try_report());
  CHECK(job.awaits_output());
  CHECK(!job.try_report());
  job.finish();
  CHECK(!job.awaits_output());
  CHECK(phases == "starting running ending flushing reported done ");
  CHECK(outcome(job) == "0 ");
}

TEST_CASE("a job starts once, when it has its submission, its cores and its nodes") {
  JobState job;
  CHECK(!job.try_start(true, true));
  job.submitted(grace);
  CHECK(!job.try_start(false, true));
  CHECK(!job.try_start(true, false));
  CHECK(job.try_start(true, true));
  CHECK(!job.try_start(true, true));
}

TEST_CASE("a job that is interrupted while it waits does not start when its cores come") {
  JobState job;
  job.submitted(grace);
  CHECK(job.interrupt(SIGINT, "") == Orders{.output_wait = grace, .terminate = SIGINT});
  CHECK(!job.try_start(true, true));
  CHECK(outcome(job) == "130 cancelled interrupted by SIGINT; the job had not started yet");
}

TEST_CASE("the first cause stands, and the ranks are signalled only once") {
  JobState job = running_job();
  CHECK(job.fail(crash) == Orders{.terminate = SIGTERM});
  CHECK(job.fail(make_failure(1, "rank 0 lost its peer")) == Orders{});
  CHECK(job.cancel(cancellation) == Orders{.output_wait = grace});
  CHECK(job.interrupt(SIGHUP, "") == Orders{.output_wait = grace});
  CHECK(job.time_out(1s, "") == Orders{.output_wait = grace});
  CHECK(job.all_ranks_ended() == Orders{});
  CHECK(outcome(job) == "139 rank 1 crashed");
}

TEST_CASE("a signal to the whole scope is a cancellation, whether a rank or its supervisor reports it first") {
  const Cause killed_rank = make_failure(143, "rank 0 was killed by SIGTERM");
  JobState job = running_job();
  const bool rank_first = GENERATE(true, false);
  if (rank_first) (void)job.fail(killed_rank);
  (void)job.cancel(cancellation);
  if (!rank_first) (void)job.fail(killed_rank);
  (void)job.cancel(make_cancellation(143, "cancelled again"));
  CHECK(outcome(job) == "143 cancelled cancelled by bob");
}

TEST_CASE("a second Ctrl-C, or a cancel without grace, kills the job and keeps the first cause") {
  JobState job = running_job();
  CHECK(job.interrupt(SIGINT, "rank 0 was still running") == Orders{.output_wait = grace, .terminate = SIGINT});
  const Orders orders = GENERATE(true, false) ? job.interrupt(SIGINT, "") : job.cancel(at_once(cancellation));
  CHECK(orders == Orders{.output_wait = 0s, .terminate = SIGKILL});
  CHECK(outcome(job) == "130 cancelled interrupted by SIGINT; rank 0 was still running");
}

TEST_CASE("what outlives the ranks of a successful job still gets its grace after Ctrl-C") {
  JobState job = running_job();
  (void)job.all_ranks_ended();
  CHECK(job.interrupt(SIGINT, "") == Orders{.output_wait = grace, .terminate = SIGINT});
  CHECK(outcome(job) == "130 cancelled interrupted by SIGINT");
}

TEST_CASE("a failure after MPI_Finalize sets the status, and leaves the other ranks alone") {
  JobState job = running_job();
  job.fail_after_finalize(make_failure(3, "rank 1 exited with status 3"));
  CHECK(job.phase() == Phase::running);
  SECTION("the others end by themselves") { CHECK(job.all_ranks_ended() == Orders{.terminate = 0}); }
  SECTION("a timeout ends them") { CHECK(job.time_out(1s, "") == Orders{.output_wait = grace, .terminate = SIGTERM}); }
  SECTION("Ctrl-C ends them") { CHECK(job.interrupt(SIGINT, "").terminate == SIGINT); }
  CHECK(outcome(job) == "3 rank 1 exited with status 3");
}

TEST_CASE("a timeout surveys the ranks before it signals them") {
  JobState job = running_job();
  CHECK(job.time_out(2s, "") == Orders{.output_wait = grace, .final_survey = true});
  SECTION("the survey ends first") {
    CHECK(job.final_survey_ended("\n  rank 0: waiting").terminate == SIGTERM);
    CHECK(outcome(job, {.unread_output = "1 MiB was dropped"}) ==
          "124 timed out after 2s; 1 MiB was dropped\n  rank 0: waiting");
  }
  SECTION("a rank fails or the ranks end during the survey") {
    (void)(GENERATE(true, false) ? job.fail(crash) : job.all_ranks_ended());
    CHECK(job.final_survey_ended("\n  too late") == Orders{});
    CHECK(outcome(job) == "124 timed out after 2s");
  }
}

TEST_CASE("a timeout during the start ends the job without a survey") {
  JobState job;
  job.submitted(grace);
  REQUIRE(job.try_start(true, true));
  CHECK(job.time_out(2s, "rank 0 was still running") == Orders{.output_wait = grace, .terminate = SIGTERM});
  job.ranks_started();
  CHECK(job.phase() == Phase::ending);
  CHECK(outcome(job) == "124 timed out after 2s; the job had not started yet");
}

TEST_CASE("the loss of the submitter cancels the job") {
  JobState job = running_job();
  CHECK(job.submitter_lost() == Orders{.output_wait = 1s, .terminate = SIGTERM});
  CHECK(outcome(job) == "143 cancelled the mpictl that submitted the job has gone");
}

TEST_CASE("a lost node is the cause if it comes first, and otherwise a remark on missing output") {
  JobState job = running_job();
  SECTION("first, even after the last rank has ended") {
    (void)job.all_ranks_ended();
    CHECK(job.node_lost("n2", false, loss_of_node).terminate == SIGTERM);
    CHECK(outcome(job) == "125 lost node n2");
  }
  SECTION("later") {
    (void)job.fail(crash);
    (void)job.node_lost("n2", true, loss_of_node);
    CHECK(outcome(job) == "139 rank 1 crashed");
    (void)job.node_lost("n3", false, loss_of_node);
    (void)job.node_lost("n4", false, loss_of_node);
    CHECK(outcome(job) == "139 rank 1 crashed; node n3 was then lost, so some of its output may be missing");
  }
}

TEST_CASE("a closed pipe ends the job as SIGPIPE would, and a full disk is reported even after another cause") {
  const Error closed{"Broken pipe", EPIPE};
  JobState job = running_job();
  SECTION("first") {
    CHECK(job.output_failed(closed, "n1").terminate == SIGTERM);
    CHECK(outcome(job) == "141 node n1: Broken pipe");
  }
  SECTION("later") {
    (void)job.fail(crash);
    (void)job.output_failed(closed, "n1");
    (void)job.output_failed(Error{"No space", ENOSPC}, "n1");
    CHECK(outcome(job) == "139 rank 1 crashed; output was lost: No space");
  }
}

TEST_CASE("advice goes only with a failure, and a lost race counts only if no rank can have run") {
  JobState job;
  CHECK(outcome(job, {.advice = "try this"}) == "0 ");
  Cause refused = make_refusal("no cores");
  refused.set_lost_race(true);
  (void)job.cancel(refused);
  CHECK(outcome(job, {.advice = "try this"}) == "125 no cores; try this");
  CHECK(job.result({.all_nodes_connected = false}).lost_race());
  CHECK(!job.result({.all_nodes_connected = true}).lost_race());
}

TEST_CASE("in any order of events, the first failure sets the status and the ranks get one signal before SIGKILL") {
  struct Event {
    std::uint32_t status;
    Orders (*happen)(JobState&);
  };
  std::vector<Event> events{{0, [](JobState& job) { return job.all_ranks_ended(); }},
                            {139, [](JobState& job) { return job.fail(crash); }},
                            {143, [](JobState& job) { return job.cancel(cancellation); }},
                            {143, [](JobState& job) { return job.cancel(at_once(cancellation)); }},
                            {143, [](JobState& job) { return job.submitter_lost(); }},
                            {130, [](JobState& job) { return job.interrupt(SIGINT, ""); }},
                            {129, [](JobState& job) { return job.interrupt(SIGHUP, ""); }},
                            {124, [](JobState& job) { return job.time_out(1s, ""); }},
                            {125, [](JobState& job) { return job.node_lost("n2", false, loss_of_node); }},
                            {141, [](JobState& job) { return job.output_failed(Error{"Broken pipe", EPIPE}, "n1"); }}};
  std::minstd_rand random{1};
  for (int run = 0; run < 2000; ++run) {
    std::shuffle(events.begin(), events.end(), random);
    JobState job = running_job();
    std::vector<int> signals;
    for (const Event& event : events) {
      if (const int signal = event.happen(job).terminate.value_or(0); signal != 0) signals.push_back(signal);
    }
    CAPTURE(run, signals);
    REQUIRE(job.result({}).exit_status() == (events[0].status != 0 ? events[0].status : events[1].status));
    REQUIRE(signals.back() == SIGKILL);
    REQUIRE(std::all_of(signals.begin() + 1, signals.end(), [](int signal) { return signal == SIGKILL; }));
  }
}

}  // namespace mpid
