// --check: ends the job at the first mistake in the program's use of MPI.
#pragma once

namespace mpid::check {

// From now on every call is checked, and standard sends are not buffered.
void start(bool (*has_sessions)());

// For a thread level below MPI_THREAD_MULTIPLE. It does nothing unless checking has started.
void limit_threads(bool to_this_one);

}  // namespace mpid::check
