// Buffered sends, and the buffers of the process, of communicators and of sessions.
#include "libmpi/bindings/message_args.hpp"
#include "libmpi/dynamic/session.hpp"
#include "libmpi/messaging/buffered.hpp"

namespace mpid::bindings {
namespace {

void mpi_bsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  messaging::buffered_send(checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused));
}

void mpi_ibsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  const Ref<p2p::Request> send =
      messaging::make_buffered_send(checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused));
  MPI_Request& handle = required(request, "request");
  send->start();
  handle = new_handle<MPI_Request>(*send);
}

void mpi_bsend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  hand_out_persistent(
      messaging::make_buffered_send(checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused)),
      request);
}

void attach(messaging::BufferSlot& slot, void* buffer, MPI_Count size) {
  if (buffer == MPI_BUFFER_AUTOMATIC) return messaging::attach_buffer(slot, {.address = buffer});
  if (size < 0) fail(ErrorCode::arg, "the buffer's size {} is negative", size);
  if (buffer == nullptr && size > 0) fail(ErrorCode::buffer, "the buffer is a null pointer");
  messaging::attach_buffer(slot, {.address = buffer, .bytes = size});
}

void detach(messaging::BufferSlot& slot, void* buffer_addr, auto* size) {
  void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
  auto& size_out = required(size, "size");
  const messaging::Attachment attachment = messaging::detach_buffer(slot);
  address = attachment.address;
  const std::uint64_t bytes = attachment.bytes.value_or(0);
  store(size,
        std::in_range<std::remove_reference_t<decltype(size_out)>>(bytes) ? static_cast<Count>(bytes) : MPI_UNDEFINED);
}

void flush_later(const messaging::BufferSlot& slot, Object* owner, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  const Ref<p2p::Request> flush = messaging::start_flush(slot);
  flush->owner = owner;
  handle = new_handle<MPI_Request>(*flush);
}

void mpi_buffer_attach(void* buffer, MPI_Count size) { attach(messaging::process_buffer_slot(), buffer, size); }
void mpi_buffer_detach(void* buffer_addr, auto* size) { detach(messaging::process_buffer_slot(), buffer_addr, size); }
void mpi_buffer_flush() { messaging::start_flush(messaging::process_buffer_slot())->wait(); }
void mpi_buffer_iflush(MPI_Request* request) { flush_later(messaging::process_buffer_slot(), nullptr, request); }

void mpi_comm_attach_buffer(MPI_Comm comm, void* buffer, MPI_Count size) {
  attach(checked<comm::Communicator>(comm).send_buffer, buffer, size);
}

void mpi_comm_detach_buffer(MPI_Comm comm, void* buffer_addr, auto* size) {
  detach(checked<comm::Communicator>(comm).send_buffer, buffer_addr, size);
}

void mpi_comm_flush_buffer(MPI_Comm comm) {
  messaging::start_flush(checked<comm::Communicator>(comm).send_buffer)->wait();
}

void mpi_comm_iflush_buffer(MPI_Comm comm, MPI_Request* request) {
  comm::Communicator& owner = checked<comm::Communicator>(comm);
  flush_later(owner.send_buffer, &owner, request);
}

void mpi_session_attach_buffer(MPI_Session session, void* buffer, MPI_Count size) {
  attach(checked<comm::Session>(session).send_buffer, buffer, size);
}

void mpi_session_detach_buffer(MPI_Session session, void* buffer_addr, auto* size) {
  detach(checked<comm::Session>(session).send_buffer, buffer_addr, size);
}

void mpi_session_flush_buffer(MPI_Session session) {
  messaging::start_flush(checked<comm::Session>(session).send_buffer)->wait();
}

void mpi_session_iflush_buffer(MPI_Session session, MPI_Request* request) {
  comm::Session& owner = checked<comm::Session>(session);
  flush_later(owner.send_buffer, &owner, request);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/buffered_send.inc"
