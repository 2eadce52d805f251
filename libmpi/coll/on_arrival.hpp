#pragma once

#include "libmpi/datatype/datatype.hpp"

namespace mpid::coll {

// Whether a Layout's unpack() always gets whole elements. Transports cut a message at multiples of 64 bytes.
inline bool can_combine_on_arrival(const datatype::Datatype& element) { return 64 % element.size() == 0; }

}  // namespace mpid::coll
