// The part of a submitter's confinement that any process can take upon itself, without privileges.
#pragma once

#include "mpid/protocol/job.pb.h"

namespace mpid {

protocol::Confinement own_confinement();  // without its CPUs

// Call it before the process has a second thread, since much of it is the thread's.
void take_on(const protocol::Confinement& confinement);

}  // namespace mpid
