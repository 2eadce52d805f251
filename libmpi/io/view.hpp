// The part of a file that one process sees, as a stream of bytes. A position counts bytes in that stream, and an offset
// counts bytes in the file.
#pragma once

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/io/representation.hpp"
#include "libmpi/io/storage.hpp"

namespace mpid::io {

class View {
 public:
  View();  // the default view: the whole file, in the native representation
  View(Count displacement, const datatype::Datatype& etype, const datatype::Datatype& filetype,
       const Representation& representation, bool writable);

  Count displacement() const { return displacement_; }
  const datatype::Datatype& etype() const { return *etype_; }
  const datatype::Datatype& filetype() const { return *filetype_; }
  const Representation& representation() const { return *representation_; }

  bool empty() const { return tile_->size() == 0; }
  Count etype_bytes() const { return etype_bytes_; }
  // Whether a later position always has a larger offset. If not, the filetype or its copies overlap.
  bool ascending() const { return ascending_; }
  Count typical_run_bytes() const { return typical_run_bytes_; }

  // The position of the etype with that index, and the `bytes` positions from `first` on. Both fail beyond the largest
  // possible file.
  Count position_of(Count etype) const;
  ByteRange positions(Count first, Count bytes) const;

  Count offset_at(Count position) const;
  // Visits (offset, bytes) in stream order.
  void for_each_run(ByteRange positions, datatype::RunVisitor visit) const;
  // A range of offsets that contains all of `positions`, which must not be empty.
  ByteRange offsets_around(ByteRange positions) const;
  // The first of `positions` whose offset is at least `offset`; if there is none, their end.
  Count position_at(Count offset, ByteRange positions) const;
  // The index of the first etype at or past the end of a file of that size.
  Count etypes_before(Count file_bytes) const;

 private:
  Count displacement_;
  Ref<const datatype::Datatype> etype_;
  Ref<const datatype::Datatype> filetype_;
  const Representation* representation_;
  Ref<const datatype::Datatype> tile_;  // the filetype as it lies in the file
  Count etype_bytes_ = 1;
  bool ascending_ = true;
  Count typical_run_bytes_ = 0;
};

}  // namespace mpid::io
