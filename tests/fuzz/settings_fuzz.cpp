// A node's settings file.
#include "mpid/config/configuration.hpp"
#include "mpid/config/cross_check.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

std::vector<std::string> examples() {
  std::vector<std::string> files{R"(name = "n1"
nodes = ["n[1-4]", "login=10.0.0.9:7117"]
[groups]
gpu = "n[1-2]:4"
all = ["@gpu", 'n3']
[node."n[1-2],log*"]
slots = 0
)",
                                 "caf\xc3\xa9 = \xef\xbb\xbb\n"};
  for (const SettingRow& row : setting_rows()) files.push_back(fmt::format("{} = '{}'\n", row.key, row.default_text));
  return files;
}

void try_input(std::string_view input) {
  const Fd file = file_with(input);
  const Result<Configuration> configuration = load_configuration(fmt::format("/proc/self/fd/{}", file.get()));
  if (accepted(configuration)) expect(accepted(job_settings_from(configuration->job_values())), "jobs can run with it");
  if (configuration) accepted(cross_check(*configuration));
}

}  // namespace mpid
