// The indices of predefined objects in the table of handles, which are their values in the standard ABI.
#pragma once

#include "libmpi/support/object.hpp"

namespace mpid::attached::predefined {

inline constexpr HandleIndex world = 257;
inline constexpr HandleIndex self = 258;
inline constexpr HandleIndex empty_group = 265;
inline constexpr HandleIndex environment_info = 305;
inline constexpr HandleIndex errors_are_fatal = 321;
inline constexpr HandleIndex errors_abort = 322;
inline constexpr HandleIndex errors_return = 323;
inline constexpr HandleIndex errors_throw = 324;  // only other MPIs' C++ classes name it

}  // namespace mpid::attached::predefined
