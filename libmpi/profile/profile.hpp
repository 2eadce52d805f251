#pragma once

namespace mpid::profile {

// From now on every call is counted in the rank's Recording. With `traces` it is also listed there.
void start(bool traces);

}  // namespace mpid::profile
