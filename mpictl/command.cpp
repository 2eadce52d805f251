#include "mpictl/command.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "mpid/base/text.hpp"
#include "mpid/config/text_file.hpp"
#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

const Command* last_command = nullptr;

}  // namespace

Command::Command(const char* name, const char* summary, Run run) noexcept
    : name(name), summary(summary), run(run), previous(std::exchange(last_command, this)) {}

std::vector<const Command*> Command::all() {
  std::vector<const Command*> commands;
  for (const Command* command = last_command; command != nullptr; command = command->previous) {
    commands.push_back(command);
  }
  std::sort(commands.begin(), commands.end(),
            [](const Command* left, const Command* right) { return std::string_view{left->name} < right->name; });
  return commands;
}

void print_message(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string_view line : split_lines(message)) lines.push_back(printable(line));
  (void)write_blocking(STDERR_FILENO, "mpictl: " + join(lines, "\n") + '\n');  // there is nowhere else to complain
}

Result<void> print_output(std::string_view text) {
  const Result<void> written = write_blocking(STDOUT_FILENO, text);
  if (!written) return written.error().context("standard output");
  return {};
}

Result<int> print_and_succeed(std::string_view text) {
  if (const Result<void> printed = print_output(text); !printed) return printed.error();
  return 0;
}

}  // namespace mpid
