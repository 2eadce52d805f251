#pragma once

#include <string>

namespace mpid {

// Other MPIs share memory through files in /dev/shm, and a job that is killed leaves them there. This removes such
// files that belong to the owner of the job's session directory, are no older than it, and that no process has open or
// mapped. It may block.
void remove_abandoned_memory(const std::string& session_directory);

}  // namespace mpid
