#include "libmpi/messaging/buffered.hpp"

#include <list>
#include <memory>

#include "libmpi/dynamic/session.hpp"

namespace mpid {
namespace {

class SendBuffer final : public Object {
 public:
  explicit SendBuffer(const Attachment& attachment) : Object(ObjectKind::request), attachment(attachment) {}

  bool has_room_for(std::uint64_t bytes) const { return !attachment.bytes || used_bytes_ + bytes <= *attachment.bytes; }
  std::uint64_t used_bytes() const { return used_bytes_; }

  void send(const Parcel& parcel) {
    if (try_send(parcel.data, parcel.destination(), parcel.outgoing())) return;
    Copy& copy = copies_.emplace_back(*this, parcel);
    copy.position = std::prev(copies_.end());
    used_bytes_ += copy.bytes;
    copy.transfer.send(bytes_at(copy.data.get(), copy.bytes), parcel.destination(), parcel.outgoing());
  }

  // Completes it once the messages that are here now have left.
  void flush(Request& request) {
    if (copies_.empty()) return request.complete();
    copies_.back().flushes.emplace_back(request);
  }

  const Attachment attachment;

 private:
  struct Copy final : Task {
    Copy(SendBuffer& buffer, const Parcel& parcel)
        : buffer(buffer), bytes(parcel.data.bytes), data(std::make_unique_for_overwrite<std::byte[]>(bytes)) {
      parcel.data.pack(0, {data.get(), bytes});
      transfer.watcher = this;
      transfer.owner = parcel.communicator;
    }
    void run() override {
      Ref { buffer } -> retire(*this);
    }

    Ref<SendBuffer> buffer;
    std::uint64_t bytes;
    std::unique_ptr<std::byte[]> data;
    Send transfer;
    std::list<Copy>::iterator position;
    std::list<Ref<Request>> flushes;  // they wait for this copy and all before it
  };

  void retire(Copy& copy) {
    if (copy.position == copies_.begin()) {
      for (const Ref<Request>& flush : copy.flushes) flush->complete();
    } else {
      std::list<Ref<Request>>& earlier = std::prev(copy.position)->flushes;
      earlier.splice(earlier.end(), copy.flushes);
    }
    used_bytes_ -= copy.bytes;
    copies_.erase(copy.position);
  }

  std::uint64_t used_bytes_ = 0;
  std::list<Copy> copies_;
};

SendBuffer* buffer_in(const BufferSlot& slot) { return static_cast<SendBuffer*>(slot.get()); }

SendBuffer* buffer_for(const Communicator& communicator) {
  if (communicator.send_buffer) return buffer_in(communicator.send_buffer);
  const auto* session = static_cast<const Session*>(communicator.group().session.get());
  return buffer_in(session != nullptr && session->send_buffer ? session->send_buffer : process_buffer_slot());
}

class BufferedSend final : public Request {
 public:
  explicit BufferedSend(Parcel parcel) : parcel_(std::move(parcel)) { owner = parcel_.communicator; }

  void start() override {
    buffered_send(parcel_);
    complete();
  }
  void cancel() override {}  // it is complete as soon as it has started

 private:
  Parcel parcel_;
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

Ref<Request> start_flush(const BufferSlot& slot) {
  Ref<Request> request = make_ref<Request>();
  slot ? buffer_in(slot)->flush(*request) : request->complete();
  return request;
}

void buffered_send(const Parcel& parcel) {
  if (parcel.peer == no_process) return;
  const Ref<SendBuffer> buffer = buffer_for(*parcel.communicator);
  if (!buffer) fail(ErrorCode::buffer, "no buffer is attached: call MPI_Buffer_attach first");
  if (buffer->used_bytes() > 0) progress();
  while (!buffer->has_room_for(parcel.data.bytes)) {
    if (progress()) continue;
    fail(ErrorCode::buffer, "the message has {} bytes, but the attached buffer holds {}, of which {} are in use",
         parcel.data.bytes, buffer->attachment.bytes.value_or(0), buffer->used_bytes());
  }
  buffer->send(parcel);
}

Ref<Request> make_buffered_send(Parcel parcel) { return make_ref<BufferedSend>(std::move(parcel)); }

}  // namespace mpid
