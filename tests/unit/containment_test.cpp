#include "mpid/containment/containment.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <optional>

#include "mpid/base/file.hpp"
#include "mpid/containment/rank_enclosure.hpp"
#include "mpid/containment/remove_tree.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

// Leaves a process in a session of its own, an orphan, a stopped one and one that ignores SIGTERM, and then speaks.
constexpr const char* unruly_script =
    "setsid -f sleep 300; (sleep 300 &); sleep 300 & kill -STOP $!; trap '' TERM; sleep 300 & echo; wait";

// A shell script whose processes all hold one pipe, so the pipe ends exactly when the last of them does.
class Script {
 public:
  explicit Script(const char* text) : text_(text) {
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
    output_.reset(ends[0]);
    input_.reset(ends[1]);
  }

  ChildBody body() const {
    return [this] {
      ::dup2(input_.get(), STDOUT_FILENO);
      ::execl("/bin/sh", "sh", "-c", text_, nullptr);
    };
  }

  void await_speech() {
    input_.reset();
    char byte = 0;
    REQUIRE((events(60s) & POLLIN) != 0);
    REQUIRE(::read(output_.get(), &byte, 1) == 1);
  }

  bool has_ended(std::chrono::milliseconds patience = {}) const { return (events(patience) & POLLHUP) != 0; }

 private:
  int events(std::chrono::milliseconds patience) const {
    pollfd watched{.fd = output_.get(), .events = POLLIN};
    ::poll(&watched, 1, static_cast<int>(patience.count()));
    return watched.revents;
  }

  const char* text_;
  Fd output_;
  Fd input_;
};

// Runs a loop until the callback that `begin` receives is called.
void run_until_called(Loop& loop, const std::function<void(Callback)>& begin) {
  bool called = false;
  Timer deadline{loop};
  deadline.start(60s, [&] { loop.stop(); });
  begin([&] {
    called = true;
    loop.stop();
  });
  loop.run();
  REQUIRE(called);
}

Result<EnclosedSupervisor> start(Loop& loop, Containment& containment, EnclosureRequest request, const Script& script) {
  request.job += std::to_string(::getpid());
  request.user = ::geteuid();
  Result<EnclosedSupervisor> outcome = Error{};
  run_until_called(loop, [&](const Callback& done) {
    containment.start(request, script.body(), [&, done](Result<EnclosedSupervisor> started) {
      outcome = std::move(started);
      done();
    });
  });
  return outcome;
}

int kill_and_reap(const Child& child) {
  ::kill(child.pid, SIGKILL);
  int status = 0;
  REQUIRE(::waitpid(child.pid, &status, 0) == child.pid);
  return status;
}

void end(Loop& loop, Containment& containment, const EnclosedSupervisor& job) {
  kill_and_reap(job.process);
  run_until_called(loop, [&](const Callback& done) { containment.destroy(job.enclosure, {}, done); });
}

bool exists(const std::string& path) { return ::faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0; }

TEST_CASE("without a cgroup, every descendant of a rank dies, and the rank is left for its starter to reap") {
  Loop loop;
  const std::unique_ptr<RankEnclosure> ranks = must(RankEnclosure::open(loop, ""));
  Script script{unruly_script};
  const Child rank = must(ranks->start(script.body()));
  script.await_speech();
  run_until_called(loop, [&](const Callback& done) { ranks->kill_all(done); });
  CHECK(script.has_ended());
  CHECK(WTERMSIG(kill_and_reap(rank)) == SIGKILL);
  CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("without a cgroup, a signal reaches a descendant in another session") {
  Loop loop;
  const std::unique_ptr<RankEnclosure> ranks = must(RankEnclosure::open(loop, ""));
  Script script{"setsid -f sh -c 'echo; exec sleep 300'; exec sleep 300"};
  const Child rank = must(ranks->start(script.body()));
  script.await_speech();
  ranks->signal_all(SIGUSR1);
  CHECK(script.has_ended(60s));
  CHECK(WTERMSIG(kill_and_reap(rank)) == SIGUSR1);
}

TEST_CASE("destroying a job kills all that it started, and spares other jobs and earlier children") {
  Script earlier_script{"echo; exec sleep 300"};
  const Child earlier = must(start_child(-1, earlier_script.body()));
  earlier_script.await_speech();
  Loop loop;
  const std::unique_ptr<Containment> containment = Containment::without_systemd(loop);
  Script bystander_script{"echo; exec sleep 300"};
  const EnclosedSupervisor bystander = must(start(loop, *containment, {.job = "bystander"}, bystander_script));
  bystander_script.await_speech();

  // A name too long for a folder leaves the job to the subreaper, even where cgroups work.
  const std::string name = GENERATE(std::string{"victim"}, std::string(300, 'v'));
  Script script{unruly_script};
  const EnclosedSupervisor victim = must(start(loop, *containment, {.job = name}, script));
  script.await_speech();
  end(loop, *containment, victim);

  CHECK(script.has_ended());
  CHECK_FALSE(exists(victim.enclosure.cgroup));
  CHECK_FALSE(bystander_script.has_ended());
  CHECK_FALSE(earlier_script.has_ended());
  end(loop, *containment, bystander);
  kill_and_reap(earlier);
}

TEST_CASE("a memory limit is either in force or refused") {
  Loop loop;
  const std::unique_ptr<Containment> containment = Containment::without_systemd(loop);
  const Script script{"exec sleep 300"};
  const Result<EnclosedSupervisor> job = start(loop, *containment, {.job = "memory", .memory_bytes = 64 << 20}, script);
  if (job) {
    CHECK(read_usage(job->enclosure.cgroup).memory_limit_bytes == 64 << 20);
    end(loop, *containment, *job);
  } else {
    CHECK(job.error().message().starts_with("--memory cannot be enforced"));
  }
  CHECK_FALSE(exists(containment->plan("memory" + std::to_string(::getpid())).cgroup));
}

TEST_CASE("a tree of any depth and permissions is removed, and no link in it is followed") {
  const ScratchFolder outside;
  const std::string precious = outside.write("precious", "");
  const ScratchFolder tree;
  Fd folder{::open(tree.path().c_str(), O_RDONLY | O_DIRECTORY)};
  for (int depth = 0; depth < 3000; ++depth) {
    REQUIRE(::symlinkat(outside.path().c_str(), folder.get(), "link") == 0);
    REQUIRE(::mkdirat(folder.get(), "below", 0700) == 0);
    Fd below{::openat(folder.get(), "below", O_RDONLY | O_DIRECTORY)};
    ::fchmod(folder.get(), depth % 2 == 0 ? 0 : 0500);
    folder = std::move(below);
  }
  must(empty_folder(tree.path()));
  CHECK(must(list_folder(tree.path())).empty());

  const std::string link = tree.path() + "/link";
  REQUIRE(::symlink(outside.path().c_str(), link.c_str()) == 0);
  CHECK_FALSE(empty_folder(link));
  must(remove_tree(link));
  must(remove_tree(link));
  CHECK_FALSE(exists(link));
  CHECK(exists(precious));
}

}  // namespace
}  // namespace mpid
