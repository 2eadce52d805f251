// MPID_ASSERT states an invariant of the library. It is checked in the builds that the tests use, and never evaluated
// in others. It is not for what a program or another process can get wrong: that gets an error in every build.
#pragma once

namespace mpid::inline support {

// Prints the condition and the recent events (event_ring.hpp), and aborts.
[[noreturn, gnu::cold]] void fail_assertion(const char* condition, const char* file, int line);

#ifdef MPID_ASSERTIONS
inline constexpr bool checks_assertions = true;
#else
inline constexpr bool checks_assertions = false;
#endif

}  // namespace mpid::inline support

#define MPID_ASSERT(condition) \
  (!::mpid::checks_assertions || (condition) ? void() : ::mpid::fail_assertion(#condition, __FILE_NAME__, __LINE__))
