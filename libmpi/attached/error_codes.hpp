// The classes and texts of error codes, with those that users add.
#pragma once

#include <string>
#include <string_view>

#include "libmpi/support/error.hpp"

namespace mpid::attached {

// Both fail for a code that does not exist.
ErrorCode class_of(ErrorCode code);
std::string text_of(ErrorCode code);

// The text for an error message. It is never empty, and this never fails.
std::string describe(ErrorCode code);

// Calls return only error classes. To tell the user more, the text of that class includes `cause` until the next error
// is raised.
void remember_cause(ErrorCode code, std::string cause);

ErrorCode add_error_class();
ErrorCode add_error_code(ErrorCode error_class);
void add_error_text(ErrorCode code, std::string_view text);

void remove_error_class(ErrorCode error_class);
void remove_error_code(ErrorCode code);
void remove_error_text(ErrorCode code);

// The largest class in use.
ErrorCode last_error_class();

}  // namespace mpid::attached
