// A datatype as the layout of data on a GPU.
#pragma once

#include "libmpi/memory/scattered_layout.hpp"

namespace mpid::datatype {

class Datatype;

class GpuType final : public memory::ScatteredLayout {
 public:
  explicit GpuType(const Datatype& type);

  const Object* owner() const override;

 private:
  std::span<std::byte> span_of(const std::byte* base, Count items) const override;
  void for_each_run(const std::byte* base, std::uint64_t offset, std::uint64_t bytes, Visitor visit) const override;
  memory::PatternTable make_table() const override;

  const Datatype& type_;
};

}  // namespace mpid::datatype
