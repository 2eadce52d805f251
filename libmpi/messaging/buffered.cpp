#include "libmpi/messaging/buffered.hpp"

#include <list>
#include <memory>

#include "libmpi/comm/session.hpp"

namespace mpid::messaging {
namespace {

class SendBuffer;

// One buffered message. Its data is freed once it has been sent, but it can be cancelled while the object lives.
class Copy final : public p2p::Send, p2p::Task {
 public:
  Copy(SendBuffer& buffer, const MessageArgs& args);

  // Tries to cancel the message, and completes `request` with the outcome.
  void cancel_for(p2p::Request& request) {
    canceller_ = &request;
    cancel();
    schedule();
  }

  std::list<Ref<p2p::Request>> flushes;  // they wait for this copy and all before it

 private:
  void run() override;

  Ref<SendBuffer> buffer_;  // until the message has left
  std::uint64_t bytes_;
  std::unique_ptr<std::byte[]> data_;
  std::list<Ref<Copy>>::iterator position_;
  p2p::Request* canceller_ = nullptr;
};

class SendBuffer final : public Object {
 public:
  explicit SendBuffer(const Attachment& attachment) : Object(ObjectKind::request), attachment(attachment) {}

  bool has_room_for(std::uint64_t bytes) const { return !attachment.bytes || used_bytes + bytes <= *attachment.bytes; }

  const Attachment attachment;
  std::uint64_t used_bytes = 0;
  std::list<Ref<Copy>> copies;
};

Copy::Copy(SendBuffer& buffer, const MessageArgs& args)
    : buffer_(buffer), bytes_(args.data.bytes), data_(std::make_unique_for_overwrite<std::byte[]>(bytes_)) {
  args.data.pack(0, {data_.get(), bytes_});  // which may throw
  position_ = buffer.copies.emplace(buffer.copies.end(), this);
  buffer.used_bytes += bytes_;
  watcher = this;
  owner = args.communicator;
  send(bytes_at(data_.get(), bytes_), args.destination(), args.outgoing());
  go_on_in_background();
}

void Copy::run() {
  if (!done()) return;
  if (p2p::Request* canceller = std::exchange(canceller_, nullptr)) {
    canceller->status.cancelled = status.cancelled;
    canceller->complete();
  }
  const Ref<SendBuffer> buffer = std::move(buffer_);
  if (!buffer) return;
  if (position_ == buffer->copies.begin()) {
    for (const Ref<p2p::Request>& flush : flushes) flush->complete();
  } else {
    std::list<Ref<p2p::Request>>& earlier = (*std::prev(position_))->flushes;
    earlier.splice(earlier.end(), flushes);
  }
  data_.reset();
  buffer->used_bytes -= bytes_;
  buffer->copies.erase(position_);  // which may delete us
}

SendBuffer* buffer_in(const BufferSlot& slot) { return static_cast<SendBuffer*>(slot.get()); }

SendBuffer* buffer_for(const comm::Communicator& communicator) {
  if (communicator.send_buffer) return buffer_in(communicator.send_buffer);
  const auto* session = static_cast<const comm::Session*>(communicator.group().session.get());
  return buffer_in(session != nullptr && session->send_buffer ? session->send_buffer : process_buffer_slot());
}

Ref<Copy> send_copy(const MessageArgs& args) {
  if (args.peer == p2p::no_process) return {};
  const Ref<SendBuffer> buffer = buffer_for(*args.communicator);
  if (!buffer) fail(ErrorCode::buffer, "no buffer is attached: call MPI_Buffer_attach first");
  if (!buffer->copies.empty()) p2p::progress();
  while (!buffer->has_room_for(args.data.bytes)) {
    if (p2p::progress()) continue;
    fail(ErrorCode::buffer, "the message has {} bytes, but the attached buffer holds {}, of which {} are in use",
         args.data.bytes, buffer->attachment.bytes.value_or(0), buffer->used_bytes);
  }
  return make_ref<Copy>(*buffer, args);
}

class BufferedSend final : public p2p::Request {
 public:
  explicit BufferedSend(MessageArgs args) : args_(std::move(args)) { owner = args_.communicator; }

  void start() override {
    copy_ = send_copy(args_);
    complete();
  }

  void cancel() override {
    if (!copy_ || !done()) return;
    reset();
    copy_->cancel_for(*this);
  }

 private:
  MessageArgs args_;
  Ref<Copy> copy_;
};

}  // namespace

BufferSlot& process_buffer_slot() {
  static BufferSlot& slot = *new BufferSlot;
  return slot;
}

void attach_buffer(BufferSlot& slot, const Attachment& attachment) {
  if (slot) fail(ErrorCode::buffer, "a buffer is attached already: detach it first");
  slot = make_ref<SendBuffer>(attachment);
}

Attachment detach_buffer(BufferSlot& slot) {
  if (!slot) return {.bytes = 0};
  const BufferSlot detached = std::move(slot);
  start_flush(detached)->wait();
  return buffer_in(detached)->attachment;
}

Ref<p2p::Request> start_flush(const BufferSlot& slot) {
  Ref<p2p::Request> request = make_ref<p2p::Request>();
  if (slot && !buffer_in(slot)->copies.empty()) {
    buffer_in(slot)->copies.back()->flushes.push_back(request);
  } else {
    request->complete();
  }
  return request;
}

void buffered_send(const MessageArgs& args) { send_copy(args); }

Ref<p2p::Request> make_buffered_send(MessageArgs args) { return make_ref<BufferedSend>(std::move(args)); }

}  // namespace mpid::messaging
