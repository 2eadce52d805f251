#include "mpid/protocol/output_pattern.hpp"

#include "mpid/base/text.hpp"
#include "mpid/protocol/array.hpp"

namespace mpid {

Result<std::string> expand_output_pattern(std::string_view pattern, std::string_view job,
                                          std::optional<std::uint32_t> rank) {
  const std::optional<std::uint32_t> index = task_index_in(job);
  std::string path;
  for (std::size_t percent = pattern.find('%'); percent != std::string_view::npos; percent = pattern.find('%')) {
    path += pattern.substr(0, percent);
    const std::string_view code = pattern.substr(percent, 2);
    if (code == "%j") {
      path += job;
    } else if (code == "%r") {
      path += rank ? std::to_string(*rank) : "%r";
    } else if (code == "%A") {
      path += array_in(job);
    } else if (code == "%a") {
      path += index ? std::to_string(*index) : "%a";
    } else if (code == "%%") {
      path += '%';
    } else {
      return make_error(
          "{} means nothing; there are %j for the job, %r for the rank, %A for the array, "
          "%a for the index in it, and %%",
          in_quotes(code));
    }
    pattern.remove_prefix(percent + 2);
  }
  return path += pattern;
}

bool pattern_has(std::string_view pattern, char code) {
  for (std::size_t at = pattern.find('%'); at < pattern.size() - 1; at = pattern.find('%', at + 2)) {
    if (pattern[at + 1] == code) return true;
  }
  return false;
}

}  // namespace mpid
