#include "mpictl/mpiexec/streams.hpp"

#include "mpictl/submit/inheritance.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

// Hydra's codes are ours, but for %g: the group of processes, which is 0 for the first world.
Result<std::string> from_hydra(std::string_view pattern) {
  std::string ours;
  for (std::size_t percent = pattern.find('%'); percent != std::string_view::npos; percent = pattern.find('%')) {
    const std::string_view code = pattern.substr(percent, 2);
    if (!is_one_of(code, {"%r", "%g", "%p", "%h", "%t", "%%"}))
      return make_error("{} means nothing in a pattern; there are %r, %g, %p, %h, %t and %%", in_quotes(code));
    ours += fmt::format("{}{}", pattern.substr(0, percent), code == "%g" ? "0" : code);
    pattern.remove_prefix(percent + 2);
  }
  return ours += pattern;
}

Result<void> set_files(const Word& pattern, std::string& files) {
  if (!pattern) return {};
  if (pattern->empty()) return Error{"the pattern of an output file is empty"};
  const Result<std::string> ours = from_hydra(*pattern);
  const Result<std::string> absolute = ours ? absolute_pattern(*ours) : ours;
  if (!absolute) return absolute.error();
  files = *absolute;
  return {};
}

// "logs:nocopy"
Result<void> set_folder(const std::string& text, protocol::StreamOptions& streams) {
  const std::vector<std::string_view> parts = split(text, ":");
  if (parts.empty()) return Error{"-output-filename: the name is empty"};
  std::string job_folder = "/1";
  streams.set_files_are_copies(true);
  for (const std::string_view part : std::span{parts}.subspan(1)) {
    const std::string lower = lowercase(part);
    for (const std::string_view modifier : split(lower, ",")) {
      if (!is_one_of(modifier, {"nocopy", "nojobid"}))
        return make_error("-output-filename: {} is not nocopy or nojobid", in_quotes(modifier));
      modifier == "nocopy" ? streams.set_files_are_copies(false) : job_folder.clear();
    }
  }
  std::string escaped;
  for (const char letter : parts[0]) escaped.append(letter == '%' ? 2 : 1, letter);
  const Result<std::string> folder = absolute_pattern(escaped + job_folder + "/rank.%R/");
  if (!folder) return folder.error();
  streams.set_output_files(*folder + "stdout");
  streams.set_error_files(*folder + "stderr");
  return {};
}

}  // namespace

Result<void> shape_streams(const Translation& translation, protocol::StreamOptions& streams) {
  if (translation.label_pattern || translation.stamps_time) {
    const Result<std::string> label = from_hydra(translation.label_pattern.value_or(streams.label() ? "[%r] " : ""));
    if (!label) return label.error();
    streams.set_label_pattern((translation.stamps_time ? "%t " : "") + *label);
    streams.set_label(!streams.label_pattern().empty());
  }
  Result<void> done = translation.output_folder ? set_folder(*translation.output_folder, streams) : Result<void>{};
  if (done) done = set_files(translation.output_files, *streams.mutable_output_files());
  if (done) done = set_files(translation.error_files, *streams.mutable_error_files());
  if (!streams.output_files().empty()) streams.clear_output_terminal();
  if (!streams.error_files().empty()) streams.clear_error_terminal();
  if (!streams.output_files().empty() || !streams.error_files().empty()) streams.set_merged(false);
  if (translation.merges_streams) streams.set_merged(true);
  return done;
}

}  // namespace mpid
