#include "libmpi/support/error.hpp"

namespace mpid::inline support {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw MpiError{code, fmt::vformat(format, arguments)};
}

}  // namespace mpid::inline support
