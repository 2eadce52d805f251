#pragma once

#include "mpictl/mpiexec/translation.hpp"
#include "mpid/protocol/job.pb.h"

namespace mpid {

// Applies the flags about labels and output files.
Result<void> shape_streams(const Translation& translation, protocol::StreamOptions& streams);

}  // namespace mpid
