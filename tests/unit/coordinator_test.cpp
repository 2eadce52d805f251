// The lead's decisions about worlds and ranks: Coordinator and its FailurePolicy, with no sockets and no clock.
#include "mpid/supervisor/lead/worlds/coordinator.hpp"

#include <map>

#include "mpid/supervisor/common/debug_log.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;
using protocol::RankId;
using protocol::ToLead;

// A job with rank 0 on node n0 and rank 1 on node n1. It records what the coordinator does, as lines.
class Job final : public JobNodes {
 public:
  Job() { coordinator.prepare_first({}, {0, 1}, ""); }

  std::uint32_t size() const override { return 2; }
  std::uint32_t own() const override { return 0; }
  const std::string& name(std::uint32_t node) const override { return names_[node]; }
  void send_to_run(std::uint32_t first, std::uint32_t last, protocol::ToNode message) override {
    for (std::uint32_t node = first; node <= last; ++node) {
      lines_.push_back(name(node) + ": " + summarize(message) +
                       (message.has_answer() ? ": " + message.answer().text() : ""));
    }
  }

  Lines take_lines() { return std::exchange(lines_, {}); }

  void pass(std::chrono::milliseconds time) {
    const auto end = now_ + time;
    while (!delayed_.empty() && delayed_.begin()->first <= end) {
      now_ = delayed_.begin()->first;
      delayed_.extract(delayed_.begin()).mapped()();
    }
    now_ = end;
  }

  // Sends the message of the kind that `field` selects, after `fill` has completed it.
  template <class Part, class Fill>
  void from(std::uint32_t node, Part* (ToLead::*field)(), Fill fill) {
    ToLead message;
    fill(*(message.*field)());
    coordinator.receive(node, message);
  }
  void from(std::uint32_t rank, RankId* (ToLead::*field)()) {
    from(rank, field, [&](RankId& id) { id.set_rank(rank); });
  }
  void report(std::uint32_t node, protocol::WorldReport* (ToLead::*field)(), std::uint32_t world = 0) {
    from(node, field, [&](protocol::WorldReport& report) { report.set_world(world); });
  }

  void start() {
    for (const std::uint32_t node : {0U, 1U}) report(node, &ToLead::mutable_prepared);
    coordinator.start_first();
    for (const std::uint32_t node : {0U, 1U}) report(node, &ToLead::mutable_started);
    take_lines();
  }

  enum class Progress : std::uint8_t { before_init, in_mpi, finalized };
  void end(std::uint32_t rank, std::uint32_t status, Progress progress) {
    from(rank, &ToLead::mutable_ended, [&](protocol::RankEnded& ended) {
      *ended.mutable_rank() = make_rank_id(0, rank, progress == Progress::finalized ? 1 : 0);
      ended.set_exit_code(status);
      ended.set_in_mpi(progress == Progress::in_mpi);
    });
  }
  void abort(std::uint32_t rank, int code, RankId::Protocol protocol) {
    from(rank, &ToLead::mutable_aborted, [&](protocol::RankAborted& aborted) {
      aborted.mutable_rank()->set_rank(rank);
      aborted.mutable_rank()->set_protocol(protocol);
      aborted.set_code(code);
    });
  }
  void fail_link() {
    from(0, &ToLead::mutable_link_failed, [](protocol::RankLinkFailed& failure) { failure.set_reason("reset"); });
  }
  void answer_probe() {
    ToLead message;
    message.set_probed(true);
    coordinator.receive(0, message);
  }
  void spawn() {
    from(0, &ToLead::mutable_spawn, [](protocol::SpawnQuestion& question) { question.add_programs()->set_ranks(1); });
    coordinator.start_spawned(SpawnPlaces{{1}, {1}});
  }

  Coordinator coordinator{
      *this,
      {.on_prepared = [this] { lines_.emplace_back("prepared"); },
       .on_started = [this] { lines_.emplace_back("started"); },
       .on_notice = [this](const std::string& text) { lines_.push_back(text); },
       .on_failure = {.on_fatal = [this](const Cause& cause) { record("fatal", cause); },
                      .on_late = [this](const Cause& cause) { record("late", cause); },
                      .run_after = [this](auto delay,
                                          Callback then) { delayed_.emplace(now_ + delay, std::move(then)); }},
       .on_all_ended = [this] { lines_.emplace_back("all ended"); },
       .on_spawn = [](std::uint32_t /*node*/, const protocol::SpawnQuestion& /*question*/) {}}};

 private:
  void record(const char* kind, const Cause& cause) {
    lines_.push_back(fmt::format("{} {}: {}", kind, cause.exit_status(), cause.reason()));
  }

  Lines names_{"n0", "n1"};
  Lines lines_;
  std::chrono::milliseconds now_{};
  std::multimap<std::chrono::milliseconds, Callback> delayed_;
};

using enum Job::Progress;

}  // namespace

TEST_CASE("a world is prepared only when all of its nodes are, and never after the job has been stopped") {
  Job job;
  CHECK(job.take_lines() == Lines{"n0: prepare", "n1: prepare"});
  job.report(1, &ToLead::mutable_prepared);
  CHECK(job.take_lines().empty());
  const bool stopped = GENERATE(true, false);
  if (stopped) job.coordinator.stop();
  job.report(0, &ToLead::mutable_prepared);
  CHECK(job.take_lines() == (stopped ? Lines{} : Lines{"prepared"}));
}

TEST_CASE("a bad exit ends the job, unless the rank had finalized") {
  Job job;
  job.start();
  job.end(1, 3, finalized);
  CHECK(job.take_lines() == Lines{"late 3: rank 1 on node n1 exited with status 3"});
  job.end(0, 4, in_mpi);
  CHECK(job.take_lines() == Lines{"fatal 4: rank 0 on node n0 exited with status 4", "all ended"});
}

TEST_CASE("an exit without MPI_Finalize is a failure only while another rank runs") {
  Job job;
  job.start();
  job.end(1, 0, in_mpi);
  CHECK(job.take_lines() == Lines{"fatal 125: rank 1 on node n1 exited without calling MPI_Finalize"});
  job.end(0, 0, in_mpi);
  CHECK(job.take_lines() == Lines{"all ended"});
}

TEST_CASE("a rank that skips MPI_Init fails the job, whether it exits before or after another calls it") {
  Job job;
  job.start();
  const bool exit_first = GENERATE(true, false);
  exit_first ? job.end(1, 0, before_init) : job.from(0, &ToLead::mutable_joined);
  CHECK(job.take_lines().empty());
  exit_first ? job.from(0, &ToLead::mutable_joined) : job.end(1, 0, before_init);
  CHECK(job.take_lines() == Lines{"fatal 125: rank 1 on node n1 exited without calling MPI_Init, and rank 0 on node n0 "
                                  "would wait for it for ever"});
}

TEST_CASE("a failed link is blamed only after the death of the peer has had time to be reported") {
  Job job;
  job.start();
  job.fail_link();
  job.fail_link();
  job.pass(249ms);
  CHECK(job.take_lines().empty());
  job.pass(1ms);
  CHECK(job.take_lines() == Lines{"n0: probe"});
  SECTION("the peer lives") {
    job.answer_probe();
    CHECK(job.take_lines().at(0).starts_with("fatal 125: the link from rank 0 on node n0 to "));
  }
  SECTION("the peer's program has exited, and its script passes the status on late") {
    job.from(1, &ToLead::mutable_program_exited);
    job.answer_probe();
    job.pass(1900ms);
    job.end(1, 139, in_mpi);
    CHECK(job.take_lines() == Lines{"fatal 139: rank 1 on node n1 exited with status 139"});
  }
  SECTION("the peer's program has exited, and its script goes on") {
    job.from(1, &ToLead::mutable_program_exited);
    job.answer_probe();
    job.pass(3s);
    CHECK(job.take_lines().at(0) ==
          "fatal 125: the MPI program of rank 1 on node n1 ended without calling MPI_Finalize");
  }
}

TEST_CASE("MPI_Abort on our library ends the job at once, and a nonzero code never gives status 0") {
  Job job;
  job.start();
  job.abort(1, 256, RankId::RANK_WIRE);
  CHECK(job.take_lines() == Lines{"fatal 1: rank 1 on node n1 called MPI_Abort with code 256"});
}

TEST_CASE("another MPI's abort yields to a death that is reported just after it") {
  Job job;
  job.start();
  job.abort(0, 9, RankId::PMI);
  CHECK(job.take_lines().empty());
  SECTION("another rank has died") {
    job.end(1, 139, in_mpi);
    CHECK(job.take_lines() == Lines{"fatal 139: rank 1 on node n1 exited with status 139"});
  }
  SECTION("the aborting rank itself exits, or nothing happens") {
    GENERATE(true, false) ? job.end(0, 1, in_mpi) : job.pass(250ms);
    CHECK(job.take_lines() == Lines{"fatal 9: rank 0 on node n0 called MPI_Abort with code 9"});
  }
}

TEST_CASE("MPI_Finalize waits for every node, but not for a lost one in a job that is being stopped") {
  Job job;
  job.start();
  job.from(0, &ToLead::mutable_finalizing);
  SECTION("all come") {
    CHECK(job.take_lines().empty());
    job.from(1, &ToLead::mutable_finalizing);
  }
  SECTION("the loss and the stop come in either order") {
    const bool loss_first = GENERATE(true, false);
    loss_first ? job.coordinator.lose_node(1) : job.coordinator.stop();
    CHECK(job.take_lines().empty());
    loss_first ? job.coordinator.stop() : job.coordinator.lose_node(1);
  }
  CHECK(job.take_lines() == Lines{"n0: release", "n1: release"});
}

TEST_CASE("an endpoint reaches the node that asks for it, before or after it is published") {
  Job job;
  job.start();
  const auto publish = [&] { job.from(0, &ToLead::mutable_endpoint, [](auto& endpoint) { endpoint.set_text("x"); }); };
  const bool published_first = GENERATE(true, false);
  if (published_first) publish();
  job.from(1, &ToLead::mutable_find_endpoint, [](RankId&) {});
  if (!published_first) publish();
  CHECK(job.take_lines() == Lines{"n1: endpoint, rank 0"});
}

TEST_CASE("a spawn is answered once, and its failure is not the job's") {
  Job job;
  job.start();
  job.spawn();
  CHECK(job.take_lines() == Lines{"n1: prepare, spawned world 1"});
  SECTION("it starts") {
    job.report(1, &ToLead::mutable_prepared, 1);
    job.report(1, &ToLead::mutable_started, 1);
    job.coordinator.stop();
    CHECK(job.take_lines() == Lines{"n1: start, spawned world 1", "n0: answer, rank 0: 1"});
  }
  SECTION("it fails") {
    job.from(1, &ToLead::mutable_prepared, [](protocol::WorldReport& report) {
      report.set_world(1);
      *report.mutable_failure() = make_refusal("no such program");
    });
    CHECK(job.take_lines() == Lines{"n0: answer, rank 0: no such program", "n1: drop, spawned world 1"});
  }
  SECTION("the job is stopped meanwhile") {
    job.coordinator.stop();
    job.report(1, &ToLead::mutable_prepared, 1);
    CHECK(job.take_lines() == Lines{"n0: answer, rank 0: the job is being stopped"});
  }
}

}  // namespace mpid
