// Buffered sends. The attached buffer only sets the budget: the copies are on the heap, so none is lost to
// fragmentation, and a message costs no overhead.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/messaging/message_args.hpp"

namespace mpid::messaging {

struct Attachment {
  void* address = nullptr;
  std::optional<std::uint64_t> bytes;  // none: MPI_BUFFER_AUTOMATIC
};

// Where a buffer can be attached: the `send_buffer` of a communicator or a session, or that of the process.
using BufferSlot = Ref<Object>;
BufferSlot& process_buffer_slot();

void attach_buffer(BufferSlot& slot, const Attachment& attachment);
Attachment detach_buffer(BufferSlot& slot);  // waits until its messages have left
Ref<p2p::Request> start_flush(const BufferSlot& slot);

// It uses the buffer of the communicator, else that of its session, else that of the process.
void buffered_send(const MessageArgs& args);
// For MPI_Bsend_init. Each start() copies and sends the message, and completes the request.
Ref<p2p::Request> make_buffered_send(MessageArgs args);

}  // namespace mpid::messaging
