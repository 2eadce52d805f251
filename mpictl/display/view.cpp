#include "mpictl/display/view.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "mpictl/command.hpp"
#include "mpid/config/text_file.hpp"

namespace mpid {
namespace {

// Drawn over the last screen, so that nothing flickers. Wrapping is off meanwhile, so a line takes one row.
std::string as_screen(const std::string& text) {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const std::size_t rows = size.ws_row > 2 ? size.ws_row - 2U : 22;
  std::vector<std::string_view> lines = split_lines(text);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  std::string screen = "\033[H\033[?7l";
  for (std::size_t row = 0; row < std::min(lines.size(), rows); ++row) screen += fmt::format("\033[K{}\n", lines[row]);
  if (lines.size() > rows) screen += fmt::format("\033[K... and {} more\n", lines.size() - rows);
  return screen + "\033[?7h\033[J";
}

}  // namespace

Result<int> show_view(const View& view, bool watch) {
  if (watch && ::isatty(STDOUT_FILENO) != 1) return Error{"--watch needs a terminal as standard output"};
  Result<std::string> text = view();
  if (!text) return text.error();
  for (;;) {
    // A daemon that restarts must not end the watch.
    const std::string shown = text ? *text : "mpictl: " + text.error().message();
    if (Result<void> printed = print_output(watch ? as_screen(shown) : shown); !printed) return printed.error();
    if (!watch) return 0;
    ::sleep(1);
    text = view();
  }
}

}  // namespace mpid
