#include "libmpi/support/error.hpp"

namespace mpid {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw MpiError{code, fmt::vformat(format, arguments)};
}

}  // namespace mpid
