#include "libmpi/support/assertion.hpp"

#include <cstdio>
#include <cstdlib>

#include "libmpi/support/event_ring.hpp"

namespace mpid::inline support {

void fail_assertion(const char* condition, const char* file, int line) {
  for (const std::string& event : event_ring.lines()) std::fprintf(stderr, "mpid: %s\n", event.c_str());
  std::fprintf(stderr, "mpid: %s:%d: internal error: `%s` does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace mpid::inline support
