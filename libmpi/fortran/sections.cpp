#include "libmpi/fortran/sections.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "libmpi/fortran/arguments.hpp"

namespace mpid::fortran {
namespace {

constexpr int max_rank = std::size(Descriptor{}.dimensions);

[[noreturn]] void refuse(const char* why) {
  (void)std::fprintf(stderr, "mpid: %s\n", why);
  PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_BUFFER);
  std::abort();
}

std::ptrdiff_t bytes_in(const Descriptor& section) {
  std::ptrdiff_t bytes = section.element_bytes;
  for (int dimension = 0; dimension < section.rank; ++dimension) bytes *= section.dimensions[dimension].extent();
  return bytes;
}

// From the section's start to its byte number `byte`.
std::ptrdiff_t offset_of(const Descriptor& section, std::ptrdiff_t byte) {
  std::ptrdiff_t element = byte / section.element_bytes;
  std::ptrdiff_t offset = byte % section.element_bytes;
  for (int dimension = 0; dimension < section.rank; ++dimension) {
    offset += element % section.dimensions[dimension].extent() * section.stride_bytes(dimension);
    element /= section.dimensions[dimension].extent();
  }
  return offset;
}

// The first `count` items are so many whole slices of the last dimension, then some of the one before, and so on.
MPI_Datatype type_of_slices(const Descriptor& section, MPI_Count count, MPI_Datatype item, MPI_Count items_in_element) {
  MPI_Datatype slices[max_rank + 1];  // of the dimensions below each index
  MPI_Count items_in[max_rank + 1] = {items_in_element};
  PMPI_Type_contiguous_c(items_in_element, item, &slices[0]);
  for (int dimension = 0; dimension < section.rank; ++dimension) {
    const MPI_Count extent = section.dimensions[dimension].extent();
    PMPI_Type_create_hvector_c(extent, 1, section.stride_bytes(dimension), slices[dimension], &slices[dimension + 1]);
    items_in[dimension + 1] = items_in[dimension] * extent;
  }
  MPI_Datatype parts[max_rank + 1];
  MPI_Count lengths[max_rank + 1];
  MPI_Count offsets[max_rank + 1] = {};
  for (int part = 0; part < section.rank; ++part) {
    const int dimension = section.rank - 1 - part;
    const MPI_Count whole = count / items_in[dimension];
    PMPI_Type_create_hvector_c(whole, 1, section.stride_bytes(dimension), slices[dimension], &parts[part]);
    lengths[part] = 1;
    offsets[part + 1] = offsets[part] + whole * section.stride_bytes(dimension);
    count %= items_in[dimension];
  }
  parts[section.rank] = item;
  lengths[section.rank] = count;
  MPI_Datatype all = MPI_DATATYPE_NULL;
  PMPI_Type_create_struct_c(section.rank + 1, lengths, offsets, parts, &all);
  for (int part = 0; part < section.rank; ++part) PMPI_Type_free(&parts[part]);
  for (int dimension = 0; dimension <= section.rank; ++dimension) PMPI_Type_free(&slices[dimension]);
  return all;
}

// Packing a buffer whose bytes each hold a digit of their own position shows which bytes a datatype means.
MPI_Datatype type_of_bytes(const Descriptor& section, MPI_Count count, MPI_Datatype item, MPI_Count packed_bytes) {
  const std::ptrdiff_t bytes = bytes_in(section);
  const Scratch<unsigned char> digits(bytes);
  const Scratch<unsigned char> packed(packed_bytes);
  const Scratch<MPI_Count> offsets(packed_bytes);
  std::fill_n(offsets.data(), packed_bytes, 0);
  for (int shift = 0; (bytes - 1) >> shift != 0; shift += 8) {
    for (std::ptrdiff_t byte = 0; byte < bytes; ++byte) digits[byte] = static_cast<unsigned char>(byte >> shift);
    MPI_Count position = 0;
    PMPI_Pack_c(digits.data(), count, item, packed.data(), packed_bytes, &position, MPI_COMM_SELF);
    for (MPI_Count byte = 0; byte < packed_bytes; ++byte) offsets[byte] |= MPI_Count{packed[byte]} << shift;
  }
  const Scratch<MPI_Count> lengths(packed_bytes);
  MPI_Count runs = 0;
  for (MPI_Count byte = 0; byte < packed_bytes; ++byte) {
    const MPI_Count offset = offset_of(section, offsets[byte]);
    if (runs == 0 || offset != offsets[runs - 1] + lengths[runs - 1]) {
      offsets[runs] = offset;
      lengths[runs++] = 0;
    }
    ++lengths[runs - 1];
  }
  MPI_Datatype all = MPI_DATATYPE_NULL;
  PMPI_Type_create_hindexed_c(runs, lengths.data(), offsets.data(), MPI_BYTE, &all);
  return all;
}

}  // namespace

// The last extent of an array of assumed size is not known, and reads as none.
bool has_gaps(const Descriptor& section) {
  if (section.version > 1 || section.rank > max_rank) [[unlikely]]
    refuse("this program's mpi_f08 was not compiled by gfortran; run it with the setting mpi=linked");
  bool found = false;
  std::ptrdiff_t dense = section.element_bytes;
  for (int dimension = 0; dimension < section.rank; ++dimension) {
    const std::ptrdiff_t extent = section.dimensions[dimension].extent();
    if (extent <= 0 || dense == 0) return false;
    found |= extent > 1 && section.stride_bytes(dimension) != dense;
    dense *= extent;
  }
  return found;
}

void* without_gaps(const Descriptor* section) {
  if (has_gaps(*section))
    refuse("a window, an attached buffer or a partitioned message cannot lie in an array section with gaps");
  return section->start;
}

MPI_Fint create_section_type(const Descriptor& section, MPI_Count count, MPI_Fint datatype) {
  const MPI_Datatype item = Datatype::to_c(datatype);
  MPI_Count size = 0;
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  MPI_Count true_extent = 0;
  if (PMPI_Type_size_c(item, &size) != MPI_SUCCESS) return Datatype::to_fortran(MPI_DATATYPE_NULL);
  PMPI_Type_get_extent_c(item, &lower, &extent);
  PMPI_Type_get_true_extent_c(item, &lower, &true_extent);
  const MPI_Count last = (count - 1) * extent;
  if (size > 0 && (lower + std::min<MPI_Count>(last, 0) < 0 ||
                   lower + std::max<MPI_Count>(last, 0) + true_extent > bytes_in(section))) {
    refuse("a count and datatype reach beyond their array section");
  }
  const bool fills_elements =
      size > 0 && lower == 0 && extent == size && true_extent == size && section.element_bytes % size == 0;
  MPI_Datatype all = fills_elements ? type_of_slices(section, count, item, section.element_bytes / size)
                                    : type_of_bytes(section, count, item, count * size);
  PMPI_Type_commit(&all);
  return Datatype::to_fortran(all);
}

void free_section_type(MPI_Fint datatype) {
  MPI_Datatype type = Datatype::to_c(datatype);
  if (type != MPI_DATATYPE_NULL) PMPI_Type_free(&type);
}

struct Copy::State {
  Descriptor section;
  std::byte* copy;
  std::byte* before;  // null if the call only reads. Other calls may be writing the elements that this one leaves alone
};

namespace {

void copy_in(void* argument) {
  const auto& [section, copy, before] = *static_cast<Copy::State*>(argument);
  const std::ptrdiff_t bytes = bytes_in(section);
  for (std::ptrdiff_t byte = 0; byte < bytes; byte += section.element_bytes)
    std::memcpy(copy + byte, section.start + offset_of(section, byte), section.element_bytes);
  if (before != nullptr) std::memcpy(before, copy, bytes);
}

void copy_out(void* argument) {
  const auto& [section, copy, before] = *static_cast<Copy::State*>(argument);
  const std::ptrdiff_t bytes = before != nullptr ? bytes_in(section) : 0;
  for (std::ptrdiff_t byte = 0; byte < bytes; byte += section.element_bytes) {
    if (std::memcmp(copy + byte, before + byte, section.element_bytes) != 0)
      std::memcpy(section.start + offset_of(section, byte), copy + byte, section.element_bytes);
  }
}

void release(void* argument) {
  auto* state = static_cast<Copy::State*>(argument);
  std::free(state->copy);
  std::free(state->before);
  std::free(state);
}

MPIX_Procedure* as_procedure(void (*function)(void*)) { return reinterpret_cast<MPIX_Procedure*>(function); }

}  // namespace

void Copy::begin(Use use, const Descriptor& section) {
  state_ = static_cast<State*>(allocate(1, sizeof(State)));
  std::memcpy(&state_->section, &section,
              offsetof(Descriptor, dimensions) + section.rank * sizeof(Descriptor::Dimension));
  state_->copy = static_cast<std::byte*>(allocate(bytes_in(section), 1));
  state_->before = use == written ? static_cast<std::byte*>(allocate(bytes_in(section), 1)) : nullptr;
  copy_in(state_);
  address_ = state_->copy;
}

void Copy::end() {
  if (request_ != nullptr && code_ == MPI_SUCCESS) {
    PMPIX_Fortran_Request_stage(Request::to_c(*request_), as_procedure(copy_in), as_procedure(copy_out),
                                as_procedure(release), state_);
    return;
  }
  copy_out(state_);
  release(state_);
}

}  // namespace mpid::fortran
