#include "mpid/config/commented_file.hpp"

#include "mpid/base/settings_table.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t line_width = 80;

constexpr const char* preamble = R"(# The settings of mpid; see mpid.toml(5). Each is shown with its default.
# One file can serve every node. After a change, run `systemctl reload mpid`.
)";

constexpr const char* examples = R"(
# Tables stand below all other settings. This one changes settings for the nodes
# that match a pattern:
#
# [node."login*"]
# slots = 0
#
# And this one names lists of hosts, for `--hosts @compute`:
#
# [groups]
# compute = "n[1-4]"
)";

std::string as_comment(std::string_view text) {
  std::string lines;
  std::string line = "#";
  for (const std::string_view word : split(text, " ")) {
    if (line.size() + 1 + word.size() > line_width) lines += std::exchange(line, "#") + '\n';
    line += fmt::format(" {}", word);
  }
  return lines + line + '\n';
}

std::string default_in_toml(const SettingRow& row) {
  const std::string_view text = row.default_text;
  const bool is_literal = text == "true" || text == "false" || text.find_first_not_of("0123456789") == text.npos;
  if (row.shape == SettingShape::bare && is_literal) return std::string{text};
  if (row.shape == SettingShape::list) return text.empty() ? "[]" : fmt::format("[\"{}\"]", text);
  return fmt::format("\"{}\"", text);
}

std::string section(SettingScope scope, std::string_view heading) {
  std::string text = fmt::format("\n## {}\n", heading);
  for (const SettingRow& row : setting_rows()) {
    if (row.scope == scope) text += fmt::format("\n{}#{} = {}\n", as_comment(row.help), row.key, default_in_toml(row));
  }
  return text;
}

}  // namespace

std::string commented_settings_file() {
  return preamble + section(SettingScope::node, "Node settings") + section(SettingScope::job, "Job settings") +
         examples;
}

}  // namespace mpid
