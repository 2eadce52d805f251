// Each NAME_fuzz.cpp defines examples() and try_input(). driver.cpp runs them, by itself or under libFuzzer.
#pragma once

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/base/text.hpp"

namespace mpid {

std::vector<std::string> examples();  // of good input, from which the rest is made
void try_input(std::string_view input);

inline void expect(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "expected: %s\n", what);
  std::abort();
}

// Whatever the input was, an error is one short line that is safe for a terminal.
template <class Value>
bool accepted(const Result<Value>& result) {
  if (result) return true;
  const std::string& message = result.error().message();
  expect(!message.empty() && message.size() < 4096 && printable(message) == message, printable(message).c_str());
  return false;
}

inline Fd file_with(std::string_view content) {
  Fd file{::memfd_create("input", MFD_CLOEXEC)};
  expect(::pwrite(file.get(), content.data(), content.size(), 0) == std::ssize(content), "a memfd");
  return file;
}

// Our end brings `content`, as far as that fits its buffer, and then the end of the file.
struct SocketWith {
  explicit SocketWith(std::string_view content) {
    std::array<int, 2> ends{};
    expect(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "a pair of sockets");
    ours.reset(ends[0]);
    theirs.reset(ends[1]);
    ::send(theirs.get(), content.data(), content.size(), MSG_DONTWAIT);
    ::shutdown(theirs.get(), SHUT_WR);
  }

  Fd ours;
  Fd theirs;
};

}  // namespace mpid
