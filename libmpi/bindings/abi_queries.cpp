// What a program may ask about the ABI. Fortran's types are fixed as gfortran has them, so they cannot be set.
#include <bit>
#include <cstring>
#include <string>

#include "libmpi/abi/abi.hpp"
#include "libmpi/attached/info.hpp"

namespace mpid::bindings {
namespace {

constexpr int largest_logical_bytes = 16;

void check_logical_size(int bytes) {
  if (bytes > largest_logical_bytes || !std::has_single_bit(static_cast<unsigned>(bytes)) || bytes < 0) {
    fail(ErrorCode::arg, "there is no LOGICAL of {} bytes", bytes);
  }
}

void mpi_abi_get_version(int* major, int* minor) {
  store(major, MPI_ABI_VERSION, "abi_major");
  store(minor, MPI_ABI_SUBVERSION, "abi_minor");
}

void mpi_abi_get_info(MPI_Info* out) {
  required(out, "info");
  const Ref<attached::Info> info = make_ref<attached::Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  *out = new_handle<MPI_Info>(*info);
}

void mpi_abi_get_fortran_info(MPI_Info* out) {
  required(out, "info");
  const Ref<attached::Info> info = make_ref<attached::Info>();
  for (const char* key : {"mpi_logical_size", "mpi_integer_size", "mpi_real_size"}) info->set(key, "4");
  info->set("mpi_double_precision_size", "8");
  for (int bytes = 1; bytes <= largest_logical_bytes; bytes *= 2) {
    info->set(fmt::format("mpi_logical{}_supported", bytes), "true");
    info->set(fmt::format("mpi_integer{}_supported", bytes), "true");
    if (bytes == 1) continue;
    info->set(fmt::format("mpi_real{}_supported", bytes), "true");
    info->set(fmt::format("mpi_complex{}_supported", 2 * bytes), "true");
  }
  info->set("mpi_double_complex_supported", "true");
  *out = new_handle<MPI_Info>(*info);
}

void mpi_abi_set_fortran_info(MPI_Info info) {
  checked<attached::Info>(info);
  fail(ErrorCode::abi, "Fortran's types are set already: see MPI_Abi_get_fortran_info");
}

void mpi_abi_get_fortran_booleans(int logical_size, void* logical_true, void* logical_false, int* is_set) {
  check_logical_size(logical_size);
  required(logical_true, "logical_true");
  required(logical_false, "logical_false");
  store(is_set, 1, "is_set");
  std::memset(logical_false, 0, logical_size);
  std::memset(logical_true, 0, logical_size);
  static_cast<char*>(logical_true)[std::endian::native == std::endian::little ? 0 : logical_size - 1] = 1;
}

void mpi_abi_set_fortran_booleans(int logical_size, void* /*logical_true*/, void* /*logical_false*/) {
  check_logical_size(logical_size);
  fail(ErrorCode::abi, "Fortran's logical values are set already: see MPI_Abi_get_fortran_booleans");
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/abi_queries.inc"
