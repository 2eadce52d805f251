// Buffered sends, and the buffers of the process, of communicators and of sessions.
#include "libmpi/bindings/parcels.hpp"
#include "libmpi/dynamic/session.hpp"
#include "libmpi/messaging/buffered.hpp"

namespace mpid {
namespace {

void mpi_bsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  buffered_send(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused));
}

void mpi_ibsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  const Ref<Request> send = make_buffered_send(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused));
  MPI_Request& handle = required(request, "request");
  send->start();
  handle = new_handle<MPI_Request>(*send);
}

void mpi_bsend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  hand_out_persistent(make_buffered_send(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused)),
                      request);
}

void attach(BufferSlot& slot, void* buffer, MPI_Count size) {
  if (buffer == MPI_BUFFER_AUTOMATIC) return attach_buffer(slot, {.address = buffer});
  if (size < 0) fail(ErrorCode::arg, "the buffer's size {} is negative", size);
  if (buffer == nullptr && size > 0) fail(ErrorCode::buffer, "the buffer is a null pointer");
  attach_buffer(slot, {.address = buffer, .bytes = size});
}

void detach(BufferSlot& slot, void* buffer_addr, auto* size) {
  void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
  auto& size_out = required(size, "size");
  const Attachment attachment = detach_buffer(slot);
  address = attachment.address;
  const std::uint64_t bytes = attachment.bytes.value_or(0);
  store(size,
        std::in_range<std::remove_reference_t<decltype(size_out)>>(bytes) ? static_cast<Count>(bytes) : MPI_UNDEFINED);
}

void flush_later(const BufferSlot& slot, Object* owner, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  const Ref<Request> flush = start_flush(slot);
  flush->owner = owner;
  handle = new_handle<MPI_Request>(*flush);
}

void mpi_buffer_attach(void* buffer, MPI_Count size) { attach(process_buffer_slot(), buffer, size); }
void mpi_buffer_detach(void* buffer_addr, auto* size) { detach(process_buffer_slot(), buffer_addr, size); }
void mpi_buffer_flush() { start_flush(process_buffer_slot())->wait(); }
void mpi_buffer_iflush(MPI_Request* request) { flush_later(process_buffer_slot(), nullptr, request); }

void mpi_comm_attach_buffer(MPI_Comm comm, void* buffer, MPI_Count size) {
  attach(checked<Communicator>(comm).send_buffer, buffer, size);
}

void mpi_comm_detach_buffer(MPI_Comm comm, void* buffer_addr, auto* size) {
  detach(checked<Communicator>(comm).send_buffer, buffer_addr, size);
}

void mpi_comm_flush_buffer(MPI_Comm comm) { start_flush(checked<Communicator>(comm).send_buffer)->wait(); }

void mpi_comm_iflush_buffer(MPI_Comm comm, MPI_Request* request) {
  Communicator& owner = checked<Communicator>(comm);
  flush_later(owner.send_buffer, &owner, request);
}

void mpi_session_attach_buffer(MPI_Session session, void* buffer, MPI_Count size) {
  attach(checked<Session>(session).send_buffer, buffer, size);
}

void mpi_session_detach_buffer(MPI_Session session, void* buffer_addr, auto* size) {
  detach(checked<Session>(session).send_buffer, buffer_addr, size);
}

void mpi_session_flush_buffer(MPI_Session session) { start_flush(checked<Session>(session).send_buffer)->wait(); }

void mpi_session_iflush_buffer(MPI_Session session, MPI_Request* request) {
  Session& owner = checked<Session>(session);
  flush_later(owner.send_buffer, &owner, request);
}

}  // namespace
}  // namespace mpid

#include "entry_points/buffered_send.inc"
