#include "mpid/supervisor/node/teardown.hpp"

#include <unistd.h>

#include <csignal>

#include "mpid/containment/abandoned_memory.hpp"
#include "mpid/containment/remove_tree.hpp"

namespace mpid {
namespace {

constexpr std::chrono::milliseconds linger{250};      // for what outlives its rank to end unasked
constexpr std::chrono::seconds unkillable_after{10};  // from then on such a process is mpid's concern

}  // namespace

Teardown::Teardown(Loop& loop, Parts parts) : loop_(loop), parts_(std::move(parts)), deadline_(loop), linger_(loop) {
  deadline_.start(parts_.grace, [this] { kill(); });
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
  last_signal_ = signal;
  if (parts_.enclosure == nullptr) return;
  parts_.enclosure->signal_all(signal);
  parts_.enclosure->signal_all(SIGCONT);
}

void Teardown::advance() {
  if (stage_ == Stage::draining && parts_.outputs.all_closed()) sweep();
  if (stage_ != Stage::asking || parts_.ranks_run()) return;
  if (parts_.outputs.all_closed()) {
    kill();
  } else if (last_signal_ != SIGTERM && !linger_.running()) {
    linger_.start(linger, [this] { send(SIGTERM); });
  }
}

void Teardown::kill() {
  stage_ = Stage::killing;
  linger_.cancel();
  deadline_.start(unkillable_after, [this] { drain(); });
  if (parts_.enclosure == nullptr) {
    drain();
  } else {
    parts_.enclosure->kill_all(lifetime_.guard([this] { drain(); }));
  }
}

void Teardown::drain() {
  if (stage_ != Stage::killing) return;
  stage_ = Stage::draining;
  deadline_.cancel();
  parts_.outputs.drain();
  advance();
}

// What cannot be removed here, our starter tries again.
void Teardown::sweep() {
  stage_ = Stage::sweeping;
  if (!parts_.ran_another_mpi && ::rmdir(parts_.session_directory.c_str()) == 0) {
    parts_.done();
    return;
  }
  const auto remove_files = [path = parts_.session_directory, ran_another_mpi = parts_.ran_another_mpi] {
    if (ran_another_mpi) remove_abandoned_memory(path);
    (void)remove_tree(path);
  };
  loop_.offload(remove_files, lifetime_.guard(parts_.done));
}

}  // namespace mpid
