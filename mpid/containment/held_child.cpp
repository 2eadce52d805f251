#include "mpid/containment/held_child.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace mpid {

Result<void> HeldChild::start(const ChildBody& body) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socketpair");
  gate_.reset(ends[0]);
  Fd childs_end{ends[1]};
  Result<Child> child = start_child(-1, [&] {
    gate_.reset();  // so that the parent's death reads as the end of the file
    char go = 0;
    if (TEMP_FAILURE_RETRY(::read(childs_end.get(), &go, 1)) != 1) return;
    childs_end.reset();
    body();
  });
  if (!child) return child.error();
  child_ = std::move(*child);
  return {};
}

Child HeldChild::release() {
  ::send(gate_.get(), "", 1, MSG_NOSIGNAL);  // if the child is dead, its pidfd reports that
  gate_.reset();
  return std::exchange(child_, {});
}

void HeldChild::discard() {
  if (child_.pid == 0) return;
  ::kill(child_.pid, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(child_.pid, nullptr, 0));
  child_ = {};
}

}  // namespace mpid
