#pragma once

#include <sys/types.h>

namespace mpid {

// Other MPIs share memory through files in /dev/shm, and a job that is killed leaves them there. This removes such
// files of that user's which no process has open or mapped. It may block.
void remove_abandoned_memory(uid_t owner);

}  // namespace mpid
