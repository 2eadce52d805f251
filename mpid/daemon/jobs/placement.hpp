#pragma once

#include "mpid/protocol/record.pb.h"

namespace mpid {

// The part of a lead's Assignment that depends on where the job is placed. The record must still have its Submit.
protocol::Assignment placement_of(const protocol::Record& record);

}  // namespace mpid
