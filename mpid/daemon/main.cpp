#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <span>
#include <thread>

#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/cross_check.hpp"
#include "mpid/daemon/daemon.hpp"
#include "mpid/event/signals.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

constexpr const char* help = R"(Serves one node of an MPI cluster, in the foreground.

Usage: mpid [--config FILE] [--check-config]

Options:
  --config FILE    the settings; default: /etc/mpid/mpid.toml
  --check-config   check the settings and the key file, and exit
  --version
  --help

SIGHUP reloads the settings and keys. SIGTERM stops the daemon; running jobs go on.
The exit status is 125 for wrong arguments, settings or keys.
)";

struct Invocation {
  std::string configuration_path;
  bool check_only = false;
  std::string text_to_print;
};

Result<Invocation> parse(std::span<char*> words) {
  Invocation invocation;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (word == "--help" || word == "-h") return Invocation{.text_to_print = help};
    if (word == "--version") return Invocation{.text_to_print = fmt::format("mpid {}\n", build_info::version)};
    if (word == "--check-config") {
      invocation.check_only = true;
    } else if (word == "--config" || word.starts_with("--config=")) {
      const std::string_view next = index + 1 < words.size() ? words[index + 1] : "";
      invocation.configuration_path = word == "--config" ? (++index, next) : word.substr(word.find('=') + 1);
      if (invocation.configuration_path.empty()) return Error{"--config needs a file"};
    } else {
      return make_error("unknown argument {}; 'mpid --help' lists the options", in_quotes(word));
    }
  }
  return invocation;
}

void prepare_process() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  ::umask(022);
  for (const int number : {SIGPIPE, SIGXFSZ}) ::signal(number, SIG_IGN);
  ::signal(SIGCHLD, SIG_DFL);  // an ignored one would take our children's statuses
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

// Once the daemon is built, this exits without running destructors: the daemon's parts hold callbacks into each other,
// and threads may still be blocked in the name service or on a hung disk.
Result<void> serve(const std::string& configuration_path, Setup setup) {
  Loop loop;
  Daemon* daemon = nullptr;
  const int signals[] = {SIGHUP, SIGINT, SIGTERM};
  const auto watch =
      SignalWatch::open(loop, signals, [&daemon](int number) { number == SIGHUP ? daemon->reload() : daemon->stop(); });
  if (!watch) return watch.error();
  Result<std::vector<Core>> cores = discover_cores();
  if (!cores) return cores.error();
  const Result<std::vector<Gpu>> gpus = discover_gpus();
  if (!gpus) log_node(LogLevel::warning, "this node offers no GPUs: {}", gpus.error().message());

  Daemon running{loop, configuration_path, std::move(setup.configuration), std::move(*cores),
                 gpus ? *gpus : std::vector<Gpu>{}};
  daemon = &running;
  const Result<void> started = running.start(std::move(setup.keys));
  started ? loop.run() : log_node(LogLevel::error, "{}", started.error().message());
  std::_Exit(started ? EXIT_SUCCESS : EXIT_FAILURE);
}

// Marks an error after which a service manager should not restart mpid.
Error as_misuse(const Error& why) { return Error{why.message(), EINVAL}; }

// DHCP or cloud-init may set the host name after mpid has started. The wait is short, so that an admin hears of a wrong
// list of nodes, but long enough for systemd never to reach its limit of restarts.
Result<Setup> load_once_named(const std::string& configuration_path) {
  Result<Setup> setup = Setup::load(configuration_path);
  for (int tries = 0; tries < 20 && !setup && setup.error().error_number() == unlisted_host_name; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{250});
    setup = Setup::load(configuration_path);
  }
  return setup;
}

Result<void> run(std::span<char*> words) {
  const Result<Invocation> invocation = parse(words);
  if (!invocation) return as_misuse(invocation.error());
  if (!invocation->text_to_print.empty()) {
    std::fputs(invocation->text_to_print.c_str(), stdout);
    return {};
  }
  const bool is_service = !invocation->check_only && std::getenv("NOTIFY_SOCKET") != nullptr;
  Result<Setup> setup = (is_service ? load_once_named : Setup::load)(invocation->configuration_path);
  if (!setup && is_service && setup.error().error_number() == unlisted_host_name) return setup.error();
  if (!setup) return as_misuse(setup.error());
  const Result<void> checked = cross_check(setup->configuration);
  if (invocation->check_only) return checked ? checked : as_misuse(checked.error());
  if (!checked) log_node(LogLevel::warning, "{}", checked.error().message());
  return serve(invocation->configuration_path, std::move(*setup));
}

}  // namespace
}  // namespace mpid

int main(int argc, char** argv) {
  mpid::prepare_process();
  mpid::Result<void> outcome;
  try {
    outcome = mpid::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {  // out of memory or descriptors
    outcome = mpid::Error{error.what()};
  }
  if (outcome) return EXIT_SUCCESS;
  mpid::log_node(mpid::LogLevel::error, "{}", outcome.error().message());
  return outcome.error().error_number() == EINVAL ? mpid::protocol::exit_status::refused : EXIT_FAILURE;
}
