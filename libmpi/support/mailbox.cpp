#include "libmpi/support/mailbox.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "libmpi/support/random.hpp"

namespace mpid::inline support {
namespace {

// More than the kernel queues for one socket by default, so that a stranger who keeps writing cannot hold us.
constexpr int max_letters_read = 1024;

// An abstract address starts with a NUL, and here ends with many.
sockaddr_un address_of(MailboxName name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "mpid-mailbox-{:016x}", name);
  return address;
}

Fd datagram_socket() { return Fd{::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)}; }

Fd open_mailbox(MailboxName name) {
  Fd socket = datagram_socket();
  const sockaddr_un address = address_of(name);
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) socket.reset();
  return socket;
}

struct Letter {
  Letter() = default;
  Letter(const Letter&) = delete;

  std::uint64_t file_name = 0;
  iovec content{&file_name, sizeof file_name};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  // Without the padding, in which the kernel would put a second descriptor.
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
};

// Unread datagrams count against their sender's buffer, so each gets a new socket.
void send_file(const SharedFile& file, MailboxName to) {
  Letter letter;
  letter.file_name = file.address().name;
  cmsghdr* header = CMSG_FIRSTHDR(&letter.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int descriptor = file.descriptor();
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  sockaddr_un address = address_of(to);
  letter.message.msg_name = &address;
  letter.message.msg_namelen = sizeof address;
  ::sendmsg(datagram_socket().get(), &letter.message, MSG_NOSIGNAL);  // if it fails, the receiver finds nothing
}

Fd receive_file(const Fd& mailbox, std::uint64_t file_name) {
  for (int count = 0; count < max_letters_read; ++count) {
    Letter letter;
    if (::recvmsg(mailbox.get(), &letter.message, MSG_CMSG_CLOEXEC) < 0) break;
    const cmsghdr* header = CMSG_FIRSTHDR(&letter.message);
    if (header == nullptr || header->cmsg_type != SCM_RIGHTS) continue;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    if (Fd file{descriptor}; letter.file_name == file_name) return file;
  }
  return {};
}

}  // namespace

void pass_by_mail(SharedFile& file, const SharedFile::Address& address,
                  FunctionRef<std::vector<MailboxName>(MailboxName own)> gather) {
  MailboxName own = 0;
  fill_randomly(own);
  const Fd mailbox = file.descriptor() < 0 && address.descriptor >= 0 ? open_mailbox(own) : Fd{};
  for (const MailboxName name : gather(mailbox ? own : 0)) {
    if (name != 0) send_file(file, name);
  }
  gather(0);
  if (mailbox) file = SharedFile{receive_file(mailbox, address.name), address};
}

}  // namespace mpid::inline support
