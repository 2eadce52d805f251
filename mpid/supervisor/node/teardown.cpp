#include "mpid/supervisor/node/teardown.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "mpid/containment/abandoned_memory.hpp"
#include "mpid/containment/remove_tree.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

constexpr std::chrono::milliseconds time_between_looks{50};
constexpr std::chrono::milliseconds time_to_idle{250};  // for a process that outlives its rank to exit by itself
constexpr std::chrono::seconds unkillable_after{10};    // after that, the process is left to mpid
constexpr std::uint64_t max_late_bytes = 32 << 20;
constexpr std::uint64_t max_late_bytes_per_pipe = 256 << 10;  // more than a filter and its two pipes hold

}  // namespace

Teardown::Teardown(Loop& loop, Parts parts)
    : loop_(loop),
      parts_(std::move(parts)),
      flood_mark_(parts_.outputs.bytes_read() + max_late_bytes +
                  (parts_.outputs.open_count() * max_late_bytes_per_pipe)),
      deadline_(loop),
      next_look_(loop) {
  next_look_.start(time_between_looks, [this] { look(); });
}

void Teardown::ask(int signal) {
  if (stage_ != Stage::asking) return;
  if (signal == SIGKILL) {
    kill();
    return;
  }
  if (signal != 0 && last_signal_ == 0) send(signal);
  advance();
}

void Teardown::send(int signal) {
  if (parts_.log.enabled()) parts_.log.write("sending {} to the job's processes", signal_name(signal));
  if (std::exchange(last_signal_, signal) == 0) {
    signalled_at_ = std::chrono::steady_clock::now();
    deadline_.start(parts_.grace, [this] {
      overdue_ = true;
      advance();
    });
  }
  if (parts_.enclosure != nullptr) signaller_.send(*parts_.enclosure, signal, parts_.describe());
}

void Teardown::advance() {
  if (stage_ == Stage::draining && parts_.outputs.all_closed()) sweep();
  if (stage_ != Stage::asking) return;
  const bool programs_run = parts_.ranks_run() || signaller_.handler_lives();
  if (overdue_ ? programs_run || !signaller_.spares_filters() : !programs_run && parts_.outputs.all_closed()) kill();
}

// Polls, since no event reports what processes other than the ranks are doing.
void Teardown::look() {
  next_look_.start(time_between_looks, [this] { look(); });
  if (last_signal_ != 0) parts_.wind_down(std::chrono::steady_clock::now() - signalled_at_ >= parts_.grace * 4 / 5);
  const bool flooded = parts_.outputs.bytes_read() > flood_mark_;
  if (!parts_.outputs.take_was_paused() || flooded) {
    signaller_.signal_overdue_filters(time_between_looks, overdue_);
    if (!parts_.ranks_run() && !signaller_.handler_lives()) linger(flooded);
  }
  advance();
}

// After ranks that ended by themselves, something like `sort` or `gzip` may have real work to do. SIGTERM is
// repeated, since a process that was just being forked has missed the last one.
void Teardown::linger(bool flooded) {
  const bool at_work = last_signal_ == 0 && (flooded || Signaller::any_at_work());
  (at_work ? worked_ : idled_) += time_between_looks;
  if (idled_ < time_to_idle && worked_ < std::max(parts_.grace, time_to_idle) && !flooded) return;
  if (at_work) parts_.on_cut_short();
  idled_ = worked_ = {};
  send(SIGTERM);
}

void Teardown::kill() {
  parts_.log.write("killing any process that is left{}", overdue_ ? ", since the grace is over" : "");
  stage_ = Stage::killing;
  next_look_.cancel();
  deadline_.start(unkillable_after, [this] { drain(); });
  if (parts_.enclosure == nullptr) {
    drain();
  } else {
    parts_.enclosure->kill_all(lifetime_.guard([this] { drain(); }));
  }
}

void Teardown::drain() {
  if (stage_ != Stage::killing) return;
  parts_.log.write("reading the last output");
  stage_ = Stage::draining;
  deadline_.cancel();
  parts_.on_killed();
  parts_.outputs.drain();
  advance();
}

// If something cannot be removed here, our starter tries again.
void Teardown::sweep() {
  parts_.log.write("removing the session directory");
  stage_ = Stage::sweeping;
  if (!parts_.ran_another_mpi && ::rmdir(parts_.session_directory.c_str()) == 0) {
    parts_.done();
    return;
  }
  const auto remove_files = [path = parts_.session_directory, ran_another_mpi = parts_.ran_another_mpi] {
    if (ran_another_mpi) remove_abandoned_memory(path);
    (void)remove_tree(path);
  };
  loop_.offload(lifetime_, remove_files, parts_.done);
}

}  // namespace mpid
