#pragma once

#include <string>

#include "mpid/base/result.hpp"

namespace mpid {

// Both may block, and are safe for root in a folder that a user filled: they follow no link and enter no mount. Neither
// depth nor missing permissions of the owner's stop them. A folder that is absent is no error.
Result<void> empty_folder(const std::string& path);
Result<void> remove_tree(const std::string& path);

}  // namespace mpid
