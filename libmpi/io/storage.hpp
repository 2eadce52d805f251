// One process's descriptor of a file. Calls that may block let go of the engine lock.
//
// An NFS client that caches widens writes to whole pages, over what other nodes wrote, and reports a full disk only
// later. So on NFS a writable file is used with O_DIRECT, which there needs no alignment and no lock: exactly the bytes
// asked for reach the server before the call returns.
#pragma once

#include <mutex>
#include <span>
#include <string>

#include "libmpi/support/buffer.hpp"
#include "mpid/base/fd.hpp"

namespace mpid::io {

enum class Direction : std::uint8_t { read, write };

struct ByteRange {
  Count begin = 0;
  Count end = 0;

  Count bytes() const { return end - begin; }
};

enum class Medium : std::uint8_t {
  unknown,  // also all that is not a regular file
  local,    // a disk or the memory of this node
  nfs,
};

struct Inode {
  Medium medium = Medium::unknown;
  std::uint64_t device = 0;
  std::uint64_t number = 0;
};

class Storage {
 public:
  // `flags` and `permissions` are those of open(2).
  void open(const std::string& path, int flags, unsigned permissions);
  // Opens a file that another process has just created, which this node may have cached as missing.
  void open_existing(const std::string& path, int flags);
  void close();

  const Inode& inode() const { return inode_; }
  bool on_nfs() const { return inode_.medium == Medium::nfs; }
  Count block_bytes() const { return block_bytes_; }  // a parallel file system gives its stripe's size here
  const std::string& path() const { return path_; }

  Count read(Count offset, std::span<std::byte> into) const;  // less only at the end of the file
  void write(Count offset, std::span<const std::byte> data) const;

  Count size() const;
  void resize(Count bytes) const;
  void preallocate(Count bytes) const;
  void sync() const;

  // A mark is a lock on one byte, so only processes that have the same file open see it. None of these blocks.
  bool mark(Count byte) const;
  void unmark(Count byte) const;
  bool lacks_mark(Count byte) const;  // false if that cannot be told

 private:
  friend class RangeLock;

  void adopt(int descriptor, const std::string& path, int flags);
  void check(long result, const char* action) const;

  Fd descriptor_;
  std::string path_;
  Inode inode_;
  Count block_bytes_ = 0;
  bool writable_ = false;
  mutable std::mutex threads_;  // the kernel's locks do not exclude threads that share a descriptor
};

// Locks a byte range against other processes and threads, for atomic mode. The holder must not wait for any of them.
class RangeLock {
 public:
  RangeLock(const Storage& storage, ByteRange range, Direction direction);
  RangeLock(const RangeLock&) = delete;
  ~RangeLock();

 private:
  long set(short type) const;

  const Storage& storage_;
  ByteRange range_;
  std::unique_lock<std::mutex> thread_lock_;
};

// Strips a prefix such as "ufs:", by which users of other MPIs choose a driver.
std::string path_of_file_name(const std::string& name);

void delete_file(const std::string& path);

}  // namespace mpid::io
