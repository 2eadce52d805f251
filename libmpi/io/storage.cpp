#include "libmpi/io/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <string_view>
#include <system_error>

#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/error.hpp"
#include "mpid/base/leased_file.hpp"

namespace mpid::io {
namespace {

ErrorCode class_of_errno(int number) {
  switch (number) {
    case ENOENT:
      return ErrorCode::no_such_file;
    case EEXIST:
      return ErrorCode::file_exists;
    case EACCES:
    case EPERM:
      return ErrorCode::access;
    case EROFS:
      return ErrorCode::read_only;
    case ENOSPC:
      return ErrorCode::no_space;
    case EDQUOT:
      return ErrorCode::quota;
    case EBUSY:
    case ETXTBSY:
      return ErrorCode::file_in_use;
    case EISDIR:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
      return ErrorCode::bad_file;
    default:
      return ErrorCode::io;
  }
}

[[noreturn]] void fail_on_file(int number, const char* action, const std::string& path) {
  fail(class_of_errno(number), "cannot {} {}: {}", action, path, std::generic_category().message(number));
}

// Makes a system call that may block, again if a signal interrupts it. Returns its result, or minus its errno.
template <class Call>
long blocking(const Call& call) {
  const Unlocked unlocked;
  for (;;) {
    const long result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

int open_descriptor(const std::string& path, int flags, unsigned permissions = 0) {
  return static_cast<int>(blocking([&] { return open_past_lease(AT_FDCWD, path.c_str(), flags, permissions); }));
}

Medium medium_of(const struct statfs& file_system) {
  switch (static_cast<std::uint32_t>(file_system.f_type)) {
    case NFS_SUPER_MAGIC:
      return Medium::nfs;
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case NILFS_SUPER_MAGIC:
    case REISERFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case MSDOS_SUPER_MAGIC:
    case 0x2011bab0:  // exFAT
    case 0x2fc12fc1:  // ZFS
    case 0x3153464a:  // JFS
    case 0xca451a4e:  // bcachefs
      return Medium::local;
    default:
      return Medium::unknown;
  }
}

struct flock lock_on(Count byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

std::string directory_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

void Storage::check(long result, const char* action) const {
  if (result < 0) fail_on_file(static_cast<int>(-result), action, path_);
}

void Storage::open(const std::string& path, int flags, unsigned permissions) {
  adopt(open_descriptor(path, flags, permissions), path, flags);
}

void Storage::open_existing(const std::string& path, int flags) {
  int descriptor = open_descriptor(path, flags);
  if (descriptor == -ENOENT) {
    const Fd directory{open_descriptor(directory_of(path), O_RDONLY | O_DIRECTORY)};  // NFS now asks its server again
    descriptor = open_descriptor(path, flags);
  }
  adopt(descriptor, path, flags);
}

void Storage::adopt(int descriptor, const std::string& path, int flags) {
  path_ = path;
  check(descriptor, "open");
  descriptor_.reset(descriptor);
  struct stat status{};
  check(blocking([&] { return ::fstat(descriptor, &status); }), "examine");
  if (S_ISDIR(status.st_mode)) check(-EISDIR, "open");
  if (S_ISFIFO(status.st_mode)) check(-ESPIPE, "open");
  struct statfs file_system{};
  check(blocking([&] { return ::fstatfs(descriptor, &file_system); }), "examine");
  if (S_ISREG(status.st_mode)) inode_ = {medium_of(file_system), status.st_dev, status.st_ino};
  block_bytes_ = status.st_blksize;
  writable_ = (flags & O_ACCMODE) != O_RDONLY;
  const bool direct = on_nfs() && writable_;
  check(blocking([&] { return ::fcntl(descriptor, F_SETFL, direct ? O_DIRECT : 0); }), "set the mode of");
}

void Storage::close() {
  const int descriptor = descriptor_.release();
  check(blocking([&] { return ::close(descriptor) < 0 && errno != EINTR ? -1 : 0; }), "close");
}

Count Storage::read(Count offset, std::span<std::byte> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const long result = blocking(
        [&] { return ::pread(descriptor_.get(), &into[done], into.size() - done, offset + static_cast<Count>(done)); });
    check(result, "read");
    if (result == 0) break;
    done += result;
  }
  return static_cast<Count>(done);
}

void Storage::write(Count offset, std::span<const std::byte> data) const {
  while (!data.empty()) {
    const long result = blocking([&] { return ::pwrite(descriptor_.get(), data.data(), data.size(), offset); });
    check(result == 0 ? -ENOSPC : result, "write");
    data = data.subspan(result);
    offset += result;
  }
}

Count Storage::size() const {
  struct statx status{};
  const int flags = AT_EMPTY_PATH | AT_STATX_FORCE_SYNC;  // bypasses this node's attribute cache
  check(blocking([&] { return ::statx(descriptor_.get(), "", flags, STATX_SIZE, &status); }), "examine");
  return static_cast<Count>(status.stx_size);
}

void Storage::resize(Count bytes) const {
  check(blocking([&] { return ::ftruncate(descriptor_.get(), bytes); }), "set the size of");
}

// Where the file system cannot reserve space, the C library writes a zero into each block. It first reads the blocks
// that the file has already, so with a write-only descriptor it can only extend the file.
void Storage::preallocate(Count bytes) const {
  const auto allocate_from = [&](Count offset) {
    return blocking([&] {
      errno = offset < bytes ? ::posix_fallocate(descriptor_.get(), offset, bytes - offset) : 0;
      return errno == 0 ? 0 : -1;
    });
  };
  const long result = allocate_from(0);
  check(result == -EBADF ? allocate_from(size()) : result, "reserve space for");
}

void Storage::sync() const {
  const long result = blocking([&] { return ::fsync(descriptor_.get()); });
  if (result != -EINVAL) check(result, "sync");  // devices such as /dev/null have nothing to sync
  if (!on_nfs()) return;
  size();
  blocking([&] { return ::posix_fadvise(descriptor_.get(), 0, 0, POSIX_FADV_DONTNEED); });
}

bool Storage::mark(Count byte) const {
  struct flock lock = lock_on(byte, writable_ ? F_WRLCK : F_RDLCK);
  return ::fcntl(descriptor_.get(), F_OFD_SETLK, &lock) == 0;
}

void Storage::unmark(Count byte) const {
  struct flock lock = lock_on(byte, F_UNLCK);
  ::fcntl(descriptor_.get(), F_OFD_SETLK, &lock);
}

bool Storage::lacks_mark(Count byte) const {
  struct flock lock = lock_on(byte, F_WRLCK);
  return ::fcntl(descriptor_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

RangeLock::RangeLock(const Storage& storage, ByteRange range, Direction direction) : storage_(storage), range_(range) {
  {
    const Unlocked unlocked;
    thread_lock_ = std::unique_lock{storage.threads_};
  }
  storage.check(set(direction == Direction::read ? F_RDLCK : F_WRLCK), "lock, as atomic mode must,");
}

RangeLock::~RangeLock() { set(F_UNLCK); }

long RangeLock::set(short type) const {
  struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = range_.begin, .l_len = range_.bytes()};
  return blocking([&] { return ::fcntl(storage_.descriptor_.get(), F_OFD_SETLKW, &lock); });
}

std::string path_of_file_name(const std::string& name) {
  for (const std::string_view prefix : {"ufs:", "nfs:", "lustre:", "gpfs:"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

void delete_file(const std::string& path) {
  const long result = blocking([&] { return ::unlink(path.c_str()); });
  if (result < 0) fail_on_file(static_cast<int>(-result), "delete", path);
}

}  // namespace mpid::io
