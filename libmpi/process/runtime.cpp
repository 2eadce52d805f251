#include "libmpi/process/runtime.hpp"

#include <pthread.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "libmpi/check/check.hpp"
#include "libmpi/datatype/predefined.hpp"
#include "libmpi/dynamic/departures.hpp"
#include "libmpi/dynamic/world.hpp"
#include "libmpi/memory/driver.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/op/op.hpp"
#include "libmpi/p2p/helper.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/profile/profile.hpp"
#include "libmpi/recovery/news.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/last_memory.hpp"
#include "libmpi/tools/snapshot.hpp"
#include "libmpi/watch/sites.hpp"

namespace mpid::process {
namespace {

enum class WorldState : std::uint8_t { unborn, running, finalizing, finalized };

std::atomic<WorldState> world_state = WorldState::unborn;
ThreadLevel world_level{};
pthread_t main_thread{};
int open_sessions = 0;
bool had_sessions = false;
bool ends_by_session = false;  // and not by MPI_Finalize
pid_t engine_pid = 0;

[[gnu::constructor]] void create_predefined_objects() {
  datatype::create_predefined_datatypes();
  op::create_predefined_ops();
  dynamic::create_predefined_comm_objects();
}

bool world_is_open() { return world_state == WorldState::running || world_state == WorldState::finalizing; }

// A rank writes to a pipe, where the C library would hold lines back, and lose them in a crash.
void buffer_output_by_line() {
  if (::__flbf(stdout) != 0 || ::__fbufsize(stdout) == 1) return;
  static char buffer[BUFSIZ];
  std::setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
}

// Sessions have no call that ends MPI for good, so a process that has closed them all finalises as it exits.
void finalize_at_exit(int status, void* /*unused*/) {
  if (status != 0 || ::getpid() != engine_pid || !ends_by_session || open_sessions > 0 || world_is_open()) return;
  const Locked locked;
  messaging::complete_or_cancel_freed_requests([](const comm::Communicator& /*each*/) { return true; });
  const bool was_released = world_finalized();
  p2p::wait_for_world_to_finalize();
  // After MPI_Finalize no barrier shows that our messages have arrived, so we wait for their acknowledgements.
  was_released ? p2p::leave_all_worlds() : p2p::leave_other_worlds();
}

void start_watching() {
  const wire::Watching& watching = p2p::welcome().watching;
  if (!watching.any()) return;
  watch::open_recording();
  if (watching.profile || watching.trace) profile::start(watching.trace);
  if (watching.check) {
    check::start({.has_sessions = [] { return open_sessions > 0; },
                  .is_other_thread = [] { return world_initialized() && !is_main_thread(); }});
  }
}

void start_runtime() {
  if (p2p::engine_started()) return;
  memory::load_for_good(p2p::start_engine);
  last_memory.set_aside();
  engine_pid = ::getpid();
  recovery::listen_for_news();
  p2p::answer_survey = [](const std::vector<p2p::Waiting>& waits) { tools::send_snapshot(waits, open_sessions > 0); };
  p2p::check_long_wait = dynamic::end_job_if_partner_has_left;
  if (p2p::is_supervised()) buffer_output_by_line();
  ::on_exit(finalize_at_exit, nullptr);
  start_watching();
}

}  // namespace

void initialize_world(ThreadLevel level) {
  if (world_state != WorldState::unborn)
    fail(ErrorCode::other, "MPI has been initialised already, and can be only once");
  start_runtime();
  world_level = level;
  main_thread = ::pthread_self();
  dynamic::create_world_communicators();
  world_state = WorldState::running;
  if (level == ThreadLevel::multiple || had_sessions) return;
  engine_lock.stop_sharing(level != ThreadLevel::serialized);
  check::limit_threads(/*to_main=*/level != ThreadLevel::serialized);
}

void finalize_world() {
  if (world_state == WorldState::unborn) fail(ErrorCode::other, "MPI is not initialised: call MPI_Init first");
  if (world_state != WorldState::running) fail(ErrorCode::other, "MPI_Finalize has been called already");
  world_state = WorldState::finalizing;
  dynamic::finalize_world_communicators();
  p2p::wait_for_world_to_finalize();
  ends_by_session = open_sessions > 0;
  if (!ends_by_session) {
    p2p::leave_other_worlds();
    p2p::helper.stop();
  }
  dynamic::destroy_world_communicators();
  world_state = WorldState::finalized;
}

bool world_initialized() { return world_state != WorldState::unborn; }
bool world_finalized() { return world_state == WorldState::finalized; }
ThreadLevel world_thread_level() { return world_level; }
bool is_main_thread() { return ::pthread_equal(main_thread, ::pthread_self()) != 0; }

// Whatever its level, a session may be used in one thread while the world or another session is used in the next.
void begin_session() {
  engine_lock.share();
  start_runtime();
  p2p::wake_process(p2p::own_process());  // a thread that sleeps in a wait must learn that the lock is now shared
  had_sessions = ends_by_session = true;
  p2p::set_has_sessions(++open_sessions > 0);
}

void end_session() {
  p2p::set_has_sessions(--open_sessions > 0);
  if (open_sessions == 0 && !world_is_open()) p2p::helper.stop();
}

int open_session_count() { return open_sessions; }

}  // namespace mpid::process
