#include "mpictl/slurm/commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_output_bytes = std::size_t{64} << 20;

}  // namespace

bool has_srun() {
  const char* path = std::getenv("PATH");
  return std::ranges::any_of(split(path != nullptr ? path : "", ":"), [](std::string_view folder) {
    return ::access(fmt::format("{}/srun", folder).c_str(), X_OK) == 0;
  });
}

ExecList srun_of_mpictl(std::vector<std::string> options, std::span<const std::string> arguments) {
  options.insert(options.begin(), {"srun", "--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/"});
  options.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  options.insert(options.end(), arguments.begin(), arguments.end());
  return ExecList{std::move(options)};
}

Result<std::string> ask_slurm(const std::string& command) {
  const std::string name = command.substr(0, command.find(' '));
  FILE* pipe = ::popen((command + " 2>&1 </dev/null").c_str(), "re");  // NOLINT(cert-env33-c)
  if (pipe == nullptr) return errno_error("{}", name);
  std::string text;
  std::array<char, 4096> bytes{};
  while (text.size() < max_output_bytes && std::feof(pipe) == 0 && std::ferror(pipe) == 0)
    text.append(bytes.data(), std::fread(bytes.data(), 1, bytes.size(), pipe));
  if (::pclose(pipe) != 0) return make_error("{} failed: {}", name, trimmed(text));
  return text;
}

}  // namespace mpid
