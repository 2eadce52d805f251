#include "mpictl/submit/inheritance.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <optional>

namespace mpid {
namespace {

bool same_file(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

std::optional<protocol::TerminalSize> terminal_size(int descriptor) {
  winsize window{};
  if (::ioctl(descriptor, TIOCGWINSZ, &window) < 0) return std::nullopt;
  protocol::TerminalSize size;
  size.set_rows(window.ws_row);
  size.set_columns(window.ws_col);
  return size;
}

}  // namespace

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

protocol::Inheritance own_inheritance() {
  protocol::Inheritance inheritance;
  for (char** entry = environ; *entry != nullptr; ++entry) inheritance.add_environment(*entry);
  inheritance.set_umask(::umask(0));
  ::umask(inheritance.umask());
  for (std::uint32_t resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    // RLIMIT_MEMLOCK is not inherited: verbs need all the locked memory that each node allows.
    if (resource == RLIMIT_MEMLOCK || ::getrlimit(static_cast<decltype(RLIMIT_CORE)>(resource), &limit) < 0) continue;
    protocol::SoftLimit& soft = *inheritance.add_limits();
    soft.set_resource(resource);
    soft.set_value(limit.rlim_cur);
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_ignored(signal)) inheritance.add_ignored_signals(static_cast<std::uint32_t>(signal));
  }
  return inheritance;
}

Result<std::string> working_directory() {
  const std::unique_ptr<char, decltype(&std::free)> path{::get_current_dir_name(), &std::free};
  if (!path) return errno_error("the working directory");
  if (path.get()[0] == '/') return std::string{path.get()};
  const std::unique_ptr<char, decltype(&std::free)> real{::getcwd(nullptr, 0), &std::free};
  if (!real) return errno_error("the working directory");
  return std::string{real.get()};
}

Result<std::string> absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  const Result<std::string> here = working_directory();
  if (!here || path == ".") return here;
  return *here + (here->ends_with('/') ? "" : "/") + path;
}

Result<std::string> absolute_pattern(const std::string& pattern) {
  if (pattern.starts_with('/')) return pattern;
  const Result<std::string> here = working_directory();
  if (!here) return here.error();
  std::string escaped;
  for (const char letter : *here) escaped.append(letter == '%' ? 2 : 1, letter);
  return escaped + (escaped.ends_with('/') ? "" : "/") + pattern;
}

void describe_own_output(protocol::StreamOptions& streams) {
  struct stat output{};
  struct stat error{};
  streams.set_merged(::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
                     same_file(output, error));
  if (const auto size = terminal_size(STDOUT_FILENO)) *streams.mutable_output_terminal() = *size;
  if (const auto size = terminal_size(STDERR_FILENO)) *streams.mutable_error_terminal() = *size;
}

}  // namespace mpid
