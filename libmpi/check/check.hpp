// --check: ends the job at the first mistake in the program's use of MPI.
#pragma once

namespace mpid::check {

// What the checker asks the layer above.
struct Process {
  bool (*has_sessions)();
  bool (*is_other_thread)();  // than the one that has called MPI_Init, if one has
};

// From now on every call is checked, and standard sends are not buffered.
void start(Process process);

// It does nothing unless checking has started.
void limit_threads(bool to_main);  // for a thread level below MPI_THREAD_MULTIPLE

}  // namespace mpid::check
