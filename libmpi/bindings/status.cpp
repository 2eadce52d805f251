// Reading and writing the fields of a status.
#include "libmpi/abi/abi.hpp"
#include "libmpi/datatype/datatype.hpp"

namespace mpid::bindings {
namespace {

template <class StatusType>
StatusType& checked_status(StatusType* status) {
  read_status(status);
  return *status;
}

template <class Integer>
void store_count(const MPI_Status* status, MPI_Datatype type, Integer* count) {
  const std::uint64_t bytes = read_status(status).bytes;
  const auto size = static_cast<std::uint64_t>(checked<datatype::Datatype>(type).size());
  const std::uint64_t items = size == 0 ? 0 : bytes / size;
  const bool whole = items * size == bytes && std::in_range<Integer>(items);
  store(count, whole ? static_cast<Count>(items) : MPI_UNDEFINED, "count");
}

void mpi_get_count(const MPI_Status* status, MPI_Datatype type, auto* count) { store_count(status, type, count); }

void mpi_test_cancelled(const MPI_Status* status, int* flag) { store(flag, read_status(status).cancelled, "flag"); }

void mpi_status_set_cancelled(MPI_Status* status, int flag) {
  const std::uint64_t bytes = read_status(status).bytes;
  encoding::set_private_status(*status, bytes, flag != 0);
}

void mpi_status_get_source(const MPI_Status* status, int* source) {
  store(source, checked_status(status).MPI_SOURCE, "source");
}
void mpi_status_get_tag(const MPI_Status* status, int* tag) { store(tag, checked_status(status).MPI_TAG, "tag"); }
void mpi_status_get_error(const MPI_Status* status, int* error) {
  store(error, checked_status(status).MPI_ERROR, "error");
}

void mpi_status_set_source(MPI_Status* status, int source) { checked_status(status).MPI_SOURCE = source; }
void mpi_status_set_tag(MPI_Status* status, int tag) { checked_status(status).MPI_TAG = tag; }
void mpi_status_set_error(MPI_Status* status, int error) { checked_status(status).MPI_ERROR = error; }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/status.inc"
