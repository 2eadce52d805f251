// Items in the host's memory, for code that addresses them itself.
#pragma once

#include <memory>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::datatype {

// Room for `count` items, whose base address is aligned as a user's would be.
class ItemStorage {
 public:
  ItemStorage(Count count, const Datatype& type);
  std::byte* base() const { return base_; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::byte* base_;
};

// The program's items themselves, or a copy if they lie on a GPU.
class HostItems {
 public:
  HostItems(const void* base, Count count, const Datatype& type);

  std::byte* base() const { return base_; }
  void write_back() const;

 private:
  Buffer original_;
  Buffer copy_;
  std::byte* base_;
  std::unique_ptr<ItemStorage> storage_;
};

}  // namespace mpid::datatype
