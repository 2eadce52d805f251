// Opening a path that a user has named, which may be a named pipe, or a file under a lease.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace mpid {

// As openat(2) with O_NONBLOCK, so that no pipe or device holds the call for ever. But it does wait for a lease, such
// as an NFS or Samba server holds for a client: the kernel breaks that after /proc/sys/fs/lease-break-time.
inline int open_past_lease(int directory, const char* path, int flags, unsigned permissions = 0) {
  flags |= O_CLOEXEC | O_NOCTTY;
  const int descriptor = ::openat(directory, path, flags | O_NONBLOCK, permissions);
  if (descriptor >= 0 || errno != EWOULDBLOCK) return descriptor;
  struct stat status{};
  if (::fstatat(directory, path, &status, 0) == 0 && !S_ISREG(status.st_mode)) {
    errno = EWOULDBLOCK;
    return -1;
  }
  return ::openat(directory, path, flags, permissions);
}

}  // namespace mpid
