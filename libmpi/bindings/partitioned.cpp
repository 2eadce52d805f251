#include "libmpi/messaging/partitioned.hpp"

#include "libmpi/bindings/message_args.hpp"

namespace mpid::bindings {
namespace {

template <class Partitioned>
void init(const void* buf, int partitions, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
          MPI_Info info, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  if (info != MPI_INFO_NULL) checked<attached::Info>(info);
  if (partitions < 0) fail(ErrorCode::arg, "the number of partitions, {}, is negative", partitions);
  Count total = 0;
  if (count < 0 || __builtin_mul_overflow(count, partitions, &total)) {
    fail(ErrorCode::count, "{} partitions cannot have {} items each", partitions, count);
  }
  messaging::MessageArgs args = checked_message_args(buf, total, type, peer, tag, comm, Wildcards::refused);
  handle = new_handle<MPI_Request>(*make_ref<Partitioned>(std::move(args), partitions));
}

template <class Partitioned>
Partitioned& checked_partitioned(MPI_Request handle, const char* maker) {
  p2p::Request& request = checked<p2p::Request>(handle);
  auto* partitioned = dynamic_cast<Partitioned*>(&request);
  if (partitioned == nullptr)
    throw MpiError{ErrorCode::request, fmt::format("the request is not from {}", maker), request.owner};
  return *partitioned;
}

messaging::PartitionedSend& checked_send(MPI_Request handle) {
  return checked_partitioned<messaging::PartitionedSend>(handle, "MPI_Psend_init");
}

void mpi_psend_init(const void* buf, int partitions, MPI_Count count, MPI_Datatype type, int dest, int tag,
                    MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  init<messaging::PartitionedSend>(buf, partitions, count, type, dest, tag, comm, info, request);
}

void mpi_precv_init(void* buf, int partitions, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                    MPI_Info info, MPI_Request* request) {
  init<messaging::PartitionedReceive>(buf, partitions, count, type, source, tag, comm, info, request);
}

void mpi_pready(int partition, MPI_Request request) { checked_send(request).mark_ready(partition); }

void mpi_pready_range(int low, int high, MPI_Request request) {
  messaging::PartitionedSend& send = checked_send(request);
  if (low > high)
    throw MpiError{ErrorCode::arg, fmt::format("the range from {} to {} runs backwards", low, high), send.owner};
  for (int partition = low; partition <= high; ++partition) send.mark_ready(partition);
}

void mpi_pready_list(int length, const int* partitions, MPI_Request request) {
  messaging::PartitionedSend& send = checked_send(request);
  if (length < 0) throw MpiError{ErrorCode::arg, fmt::format("the length {} is negative", length), send.owner};
  if (length > 0) required(partitions, "array_of_partitions");
  for (int i = 0; i < length; ++i) send.mark_ready(partitions[i]);
}

void mpi_parrived(MPI_Request request, int partition, int* flag) {
  store(flag,
        request == MPI_REQUEST_NULL ||
            checked_partitioned<messaging::PartitionedReceive>(request, "MPI_Precv_init").has_arrived(partition),
        "flag");
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/partitioned.inc"
