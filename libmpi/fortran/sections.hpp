// Array sections, such as a(1:n:2), which mpi_f08 passes by descriptor. A call sees a section as if its elements lay
// one after the other. Nothing here does any work for a section without gaps.
#pragma once

#include <mpi.h>

#include <cstddef>

namespace mpid::fortran {

// gfortran's, since version 8.
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t extent() const { return upper - lower + 1; }

    std::ptrdiff_t stride;  // in spans
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;
  };

  std::ptrdiff_t stride_bytes(int dimension) const {
    return dimensions[dimension].stride * (span != 0 ? span : element_bytes);
  }

  std::byte* start;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_bytes;
  unsigned version;
  unsigned char rank;
  unsigned char type;
  short attribute;
  std::ptrdiff_t span;
  Dimension dimensions[15];  // only `rank` of them exist
};

bool has_gaps(const Descriptor& section);

inline void* start_of(const Descriptor* section) { return section->start; }

// For memory that MPI keeps and addresses by itself. A section with gaps ends the job.
void* without_gaps(const Descriptor* section);

// A datatype of which one item at the section's start is `count` of `datatype` in the section.
MPI_Fint create_section_type(const Descriptor& section, MPI_Count count, MPI_Fint datatype);
void free_section_type(MPI_Fint datatype);

// For a buffer that has a count and a datatype of its own. It points those two arguments at others.
template <class Count>
class Counted {
 public:
  Counted(const Descriptor* section, Count*& count, MPI_Fint*& datatype) : start_(section->start) {
    if (!has_gaps(*section) || *count <= 0) return;
    datatype_ = create_section_type(*section, *count, *datatype);
    count_ = 1;
    count = &count_;
    datatype = &datatype_;
  }
  Counted(const Counted&) = delete;
  ~Counted() {
    if (count_ != 0) free_section_type(datatype_);
  }
  operator void*() const { return start_; }

 private:
  void* start_;
  Count count_ = 0;
  MPI_Fint datatype_ = 0;
};

// For any other, such as a collective's. The call works on a copy, and what it has changed is copied back: when it
// returns, or each time its request completes.
class Copy {
 public:
  enum Use : bool { read, written };

  // `request` and `code` are read once the call has set them.
  Copy(Use use, const Descriptor* section, const MPI_Fint* request, const MPI_Fint& code)
      : address_(section->start), request_(request), code_(code) {
    if (has_gaps(*section)) begin(use, *section);
  }
  Copy(const Copy&) = delete;
  ~Copy() {
    if (state_ != nullptr) end();
  }
  operator void*() const { return address_; }

  struct State;

 private:
  void begin(Use use, const Descriptor& section);
  void end();

  void* address_;
  const MPI_Fint* request_;
  const MPI_Fint& code_;
  State* state_ = nullptr;
};

}  // namespace mpid::fortran
