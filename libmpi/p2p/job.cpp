#include "libmpi/p2p/job.hpp"

#include <optional>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/bootstrap/singleton.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/waited_time.hpp"
#include "libmpi/support/callers.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/last_memory.hpp"

namespace mpid::p2p {
namespace {

bool has_sessions = false;

Result<void> find_launcher() {
  if (engine.launcher != nullptr) return {};
  Result<std::unique_ptr<bootstrap::Launcher>> launcher = bootstrap::Launcher::find();
  if (!launcher) return launcher.error();
  engine.launcher = launcher->release();
  return {};
}

template <class Question>
wire::Answer ask(const Question& question) {
  bootstrap::Launcher& launcher = *engine.launcher;
  std::optional<wire::Answer> answer;
  const auto take_turn = [&] {
    if (launcher.on_answer) return false;
    launcher.on_answer = [&](const wire::Answer& given) { answer = given; };
    return true;
  };
  wait_until(take_turn, open_ended);
  launcher.ask(question);
  wait_until([&] { return answer.has_value(); }, open_ended);
  launcher.on_answer = nullptr;
  return answer.value_or(wire::Answer{});
}

// No event tells that the peer's kernel has acknowledged our data, so this one wait looks again and again. A peer that
// has gone or is silent ends it as it ends any link.
void say_goodbye(transport::Networks::Audience audience) {
  while (!engine.networks->say_goodbye(audience)) {
    engine.networks->tick(monotonic_ns());
    if (progress()) continue;
    const Unlocked unlocked;
    const timespec pause{0, 200 * microsecond_ns};
    ::nanosleep(&pause, nullptr);
  }
}

[[noreturn]] void send_abort(const wire::Abort& abort) {
  if (!find_launcher() || (engine.launcher->released && !has_sessions)) bootstrap::abort_alone(abort);
  engine.launcher->end_job(abort);
}

}  // namespace

void start_engine() {
  if (engine_started()) return;
  if (const Result<void> found = find_launcher(); !found) fail(ErrorCode::other, "{}", found.error().message());
  if (const Result<void> started = engine.start(); !started) fail(ErrorCode::other, "{}", started.error().message());
}

bool engine_started() { return engine.networks != nullptr; }
bool is_supervised() { return engine.launcher->supervised(); }

void wait_for_world_to_finalize() {
  if (engine.launcher->released) return;
  engine.networks->expect_world_to_leave();
  waited_time.publish();
  engine.launcher->finalizing = true;
  engine.launcher->finalize();
  wait_until([] { return engine.launcher->released; });
}

void leave_other_worlds() { say_goodbye(transport::Networks::Audience::other_worlds); }
void leave_all_worlds() { say_goodbye(transport::Networks::Audience::all); }

void set_has_sessions(bool any) { has_sessions = any; }

wire::Answer ask_launcher(const wire::Spawn& question) { return ask(question); }
wire::Answer ask_launcher(const wire::Name& question) { return ask(question); }

void abort_job(int code, const std::string& reason) { send_abort({code, reason}); }

void abort_for_error(int code, const std::string& reason) {
  send_abort({.code = code, .reason = reason, .mentions = {{.callers = find_callers(!has_other_threads())}}});
}

void abort_for_finding(const std::string& headline, std::vector<wire::Mention> mentions) {
  engine.launcher->end_job(wire::Abort{.code = bootstrap::ended_by_mpid_status,
                                       .reason = headline,
                                       .mentions = std::move(mentions),
                                       .is_finding = true});
}

void abort_process(int code, const std::string& reason) {
  send_abort({code, reason, engine.launcher != nullptr && engine.launcher->outlives_losses()});
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory even for the message, std::terminate() ends the job
void abort_for_memory() noexcept {
  last_memory.release();
  abort_job(1, fmt::format("{}: out of memory while messages are under way", current_call ? current_call : "MPI"));
}

}  // namespace mpid::p2p
