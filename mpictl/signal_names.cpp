#include "mpictl/signal_names.hpp"

#include <csignal>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {

Result<std::uint32_t> parse_signal(std::string_view text) {
  if (const Result<std::uint64_t> number = parse_number(text, 1, NSIG - 1)) return static_cast<std::uint32_t>(*number);
  const std::string word = lowercase(text);
  for (int number = 1; number < NSIG; ++number) {
    const char* name = ::sigabbrev_np(number);
    if (name != nullptr && (word == lowercase(name) || word == "sig" + lowercase(name))) {
      return static_cast<std::uint32_t>(number);
    }
  }
  return make_error("{} is not a signal; give a name such as USR1 or SIGTERM, or a number from 1 to {}",
                    in_quotes(text), NSIG - 1);
}

}  // namespace mpid
