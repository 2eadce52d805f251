// CLI11 cannot read these flags: their long names take one dash, and some take two values.
#include "mpictl/mpiexec/flags.hpp"

#include <iterator>
#include <utility>

#include "mpictl/mpiexec/flag_table.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

const Flag* find_among(std::span<const Flag> flags, std::string_view name) {
  const auto found = std::ranges::find_if(flags, [name](const Flag& flag) {
    return flag.names.find(name) != std::string_view::npos && std::ranges::count(split(flag.names, " "), name) > 0;
  });
  return found != flags.end() ? &*found : nullptr;
}

Result<const Flag*> find_flag(std::string_view dashed) {
  // A few of ours need two dashes, since with one they are another launcher's.
  if (const Flag* flag = find_among(honoured_flags(), dashed.substr(1))) return flag;
  const std::string_view name = dashed.substr(dashed.starts_with("--") ? 2 : 1);
  if (const Flag* flag = find_among(honoured_flags(), name)) return flag;
  if (const Flag* flag = find_among(meaningless_flags(), name)) return flag;
  if (const Flag* flag = find_among(refused_flags(), name))
    return make_error("{} is not supported: {}", dashed, flag->help);
  std::vector<std::string_view> known;
  for (const Flag& flag : honoured_flags()) std::ranges::copy(split(flag.names, " "), std::back_inserter(known));
  return make_error("mpiexec has no flag {}{}", in_quotes(dashed), suggestion(name, known));
}

Result<Arguments> read_flag(Arguments arguments, Translation& translation) {
  const std::string& word = arguments[0];
  const std::size_t equals = word.find('=');
  const std::string_view dashed = std::string_view{word}.substr(0, equals);
  const Result<const Flag*> flag = find_flag(dashed);
  if (!flag) return flag.error();

  const std::size_t wanted = split((*flag)->values, " ").size();
  std::vector<std::string> values;
  if (equals != std::string::npos) values.push_back(word.substr(equals + 1));
  if (values.size() > wanted) return make_error("{} takes no value", dashed);
  const auto complete = [&] {
    const bool joined = (*flag)->values == "NAME VALUE" && !values.empty() && values[0].find('=') != std::string::npos;
    return joined || values.size() == wanted;
  };
  for (arguments = arguments.subspan(1); !complete(); arguments = arguments.subspan(1)) {
    if (arguments.empty()) return make_error("{} needs {}", dashed, (*flag)->values);
    values.push_back(arguments[0]);
  }
  if ((*flag)->apply == nullptr) return arguments;
  if (const Result<void> applied = (*flag)->apply(values, translation); !applied)
    return applied.error().context("{}", dashed);
  return arguments;
}

std::string describe(std::span<const Flag> flags) {
  constexpr std::size_t column = 28;
  constexpr std::size_t width = 100;
  std::string text;
  for (const Flag& flag : flags) {
    std::string line;
    for (const std::string_view name : split(flag.names, " ")) {
      if (line.size() + name.size() > width) text += std::exchange(line, {}) + ",\n";
      line += fmt::format("{}-{}", line.empty() ? "  " : ",", name);
    }
    if (!flag.values.empty()) line += fmt::format(" {}", flag.values);
    line += line.size() + 2 > column ? '\n' + std::string(column, ' ') : std::string(column - line.size(), ' ');
    text += fmt::format("{}{}\n", line, flag.help);
  }
  return text;
}

}  // namespace

Result<Arguments> read_flags(Arguments arguments, Translation& translation) {
  while (!arguments.empty() && arguments[0].size() > 1 && arguments[0][0] == '-' && arguments[0] != "--") {
    const Result<Arguments> rest = read_flag(arguments, translation);
    if (!rest) return rest;
    arguments = *rest;
  }
  return arguments;
}

std::string describe_flags() {
  return fmt::format("Options:\n{}\nAccepted, and without meaning here:\n{}\nRefused:\n{}", describe(honoured_flags()),
                     describe(meaningless_flags()), describe(refused_flags()));
}

}  // namespace mpid
