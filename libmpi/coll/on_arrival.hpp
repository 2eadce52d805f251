#pragma once

#include "libmpi/datatype/datatype.hpp"

namespace mpid::coll {

// Whether a Layout's unpack() always gets whole elements, since transports cut a stream at multiples of 64 bytes.
inline bool can_combine_on_arrival(const datatype::Datatype& element) { return 64 % element.size() == 0; }

}  // namespace mpid::coll
