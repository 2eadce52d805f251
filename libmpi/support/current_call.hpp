#pragma once

namespace mpid {

// The MPI function that this thread is in, such as "MPI_Recv", or null. The entry point sets it, for reports.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* current_call = nullptr;

}  // namespace mpid
