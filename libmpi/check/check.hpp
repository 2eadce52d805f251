// --check: ends the job at the first mistake in the program's use of MPI.
#pragma once

namespace mpid::check {

// From now on every call is checked, and standard sends are not buffered.
void start(bool (*has_sessions)());

// These do nothing unless checking has started.
void set_main_thread();
void limit_threads(bool to_main);  // for a thread level below MPI_THREAD_MULTIPLE

}  // namespace mpid::check
