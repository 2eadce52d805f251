// The submitter's limits and scheduling settings, which any process can apply to itself without privileges.
#pragma once

#include "mpid/protocol/job.pb.h"

namespace mpid {

protocol::Confinement own_confinement();  // without its CPUs

// Call it on the thread that starts the ranks, since many of these settings are per thread.
void take_on(const protocol::Confinement& confinement);

}  // namespace mpid
