// Memory that processes of one node share. It has no name anywhere, so nothing can be left behind.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "mpid/base/fd.hpp"

namespace mpid::inline support {

// An empty file in memory, which other processes of this user and node can open for as long as it is open here.
class SharedFile {
 public:
  struct Address {
    std::int32_t pid = 0;
    std::int32_t descriptor = -1;
    std::uint64_t name = 0;  // random, so that nobody mistakes another node's file for it
  };

  SharedFile() = default;
  SharedFile(Fd file, const Address& address) : file_(std::move(file)), address_(address) {}

  // Both give an invalid file if they fail. Opening takes the right to see the owner in /proc; mailbox.hpp does not.
  static SharedFile create();
  static SharedFile open(const Address& address);

  const Address& address() const { return address_; }
  int descriptor() const { return file_.get(); }

 private:
  Fd file_;
  Address address_;
};

// Pages that are zero at first. It is empty if they cannot be had.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(std::uint64_t bytes);
  Mapping(const SharedFile& file, std::uint64_t bytes);
  Mapping(Mapping&& other) noexcept : start_(std::exchange(other.start_, nullptr)), bytes_(other.bytes_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  std::byte* start() const { return start_; }

 private:
  void map(int flags, int descriptor);

  std::byte* start_ = nullptr;
  std::uint64_t bytes_ = 0;
};

}  // namespace mpid::inline support
