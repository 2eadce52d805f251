// Mistakes in a settings file that leave it readable: a part that has no effect, or another than it seems to have.
//
// They fail `mpid --check-config`. They do not keep the file from loading, since a node that is taken out of `nodes`
// must not stop the others' daemons at their next boot.
#pragma once

#include "mpid/base/result.hpp"
#include "mpid/config/configuration.hpp"

namespace mpid {

// The error starts with "FILE:LINE".
Result<void> cross_check(const Configuration& configuration);

}  // namespace mpid
