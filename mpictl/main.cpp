#include <fcntl.h>
#include <unistd.h>

#include <exception>

#include "mpictl/command.hpp"
#include "mpictl/mpiexec/mpiexec.hpp"
#include "mpictl/slurm/running_steps.hpp"
#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

// If 0, 1 or 2 stayed closed, the next file that we open would get that number.
void open_closed_standard_streams() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

std::string overview() {
  std::string text = "Runs and manages MPI jobs.\n\nUsage: mpictl COMMAND [OPTION...]\n\nCommands:\n";
  for (const Command* command : Command::all()) {
    if (command->summary != nullptr) text += fmt::format("  {:10}{}\n", command->name, command->summary);
  }
  return text +
         "\nExamples:\n"
         "  mpictl submit -n 64 ./app < in\n"
         "  mpictl submit --help\n";
}

// Packages add a suffix, as in mpirun.mpid.
bool means_mpiexec(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("mpiexec") || name.starts_with("mpirun");
}

Result<int> run(Arguments arguments) {
  if (arguments.empty()) return Error{"no command was given; 'mpictl --help' lists them"};
  const std::string& name = arguments[0];
  if (name == "help" && arguments.size() > 1) return run(std::vector<std::string>{arguments[1], "--help"});
  if (name == "--help" || name == "-h" || name == "help") return print_and_succeed(overview());
  if (name == "--version") return print_and_succeed(fmt::format("mpictl (mpid) {}\n", build_info::version));
  if (const Result<void> moved = name == "submit" ? Result<void>{} : move_to_slurm_job(arguments); !moved)
    return moved.error();
  std::vector<std::string_view> names;
  for (const Command* command : Command::all()) {
    if (name == command->name) return command->run(arguments.subspan(1));
    if (command->summary != nullptr) names.emplace_back(command->name);
  }
  return make_error("unknown command {}{}", in_quotes(name), suggestion(name, names));
}

}  // namespace
}  // namespace mpid

int main(int argc, char** argv) {
  mpid::open_closed_standard_streams();
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const mpid::Result<int> status = mpid::means_mpiexec(argv[0]) ? mpid::run_mpiexec(arguments) : mpid::run(arguments);
    if (status) return *status;
    mpid::print_message(status.error().message());
  } catch (const std::exception& error) {  // out of memory or descriptors
    mpid::print_message(error.what());
  }
  return mpid::protocol::exit_status::refused;
}
