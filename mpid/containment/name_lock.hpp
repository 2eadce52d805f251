// Shows that a name in a folder belongs to a living process. The lock is on one byte of the folder itself, so it can be
// taken before the name exists, and it ends with its descriptor however the process ends.
#pragma once

#include <fcntl.h>

#include <string_view>

#include "mpid/base/fd.hpp"
#include "mpid/base/hash.hpp"

namespace mpid {

inline flock lock_on_name(std::string_view name, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(stable_hash(name) >> 2), .l_len = 1};
}

inline void lock_name(const Fd& folder, std::string_view name) {
  const flock lock = lock_on_name(name, F_RDLCK);
  ::fcntl(folder.get(), F_OFD_SETLK, &lock);
}

// Whether a descriptor other than `folder` holds the lock. Where locks do not work, every name counts as locked.
inline bool is_name_locked(const Fd& folder, std::string_view name) {
  flock probe = lock_on_name(name, F_WRLCK);
  return ::fcntl(folder.get(), F_OFD_GETLK, &probe) < 0 || probe.l_type != F_UNLCK;
}

}  // namespace mpid
