#include "mpid/protocol/output_pattern.hpp"

#include "mpid/base/text.hpp"

namespace mpid {

Result<std::string> expand_output_pattern(std::string_view pattern, std::string_view job, std::uint32_t rank) {
  std::string path;
  for (std::size_t percent = pattern.find('%'); percent != std::string_view::npos; percent = pattern.find('%')) {
    path += pattern.substr(0, percent);
    const std::string_view code = pattern.substr(percent, 2);
    if (code == "%j") {
      path += job;
    } else if (code == "%r") {
      path += std::to_string(rank);
    } else if (code == "%%") {
      path += '%';
    } else {
      return make_error("--output: {} means nothing; there are %j for the job, %r for the rank, and %%",
                        in_quotes(code));
    }
    pattern.remove_prefix(percent + 2);
  }
  return path += pattern;
}

}  // namespace mpid
