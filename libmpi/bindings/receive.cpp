// Receives, alone and together with a send; and probes.
#include <new>

#include "libmpi/bindings/message_args.hpp"
#include "libmpi/messaging/immediate.hpp"
#include "libmpi/messaging/messages.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::bindings {
namespace {

void wait_and_report(const p2p::Request& request, MPI_Status* status) {
  request.wait();
  write_status(status, request.status);
  request.throw_if_failed();
}

// A blocking call leaves no request that could go on waiting.
void wait_and_report(p2p::Receive& receive, MPI_Status* status) {
  receive.wait();
  if (!receive.done()) [[unlikely]]
    receive.give_up(ErrorCode::proc_failed);
  write_status(status, receive.status);
  receive.throw_if_failed();
}

[[gnu::flatten]] void receive_now(void* buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                                  MPI_Status* status) {
  messaging::ImmediateReceive receive{checked_message_args(buf, count, type, source, tag, comm, Wildcards::allowed)};
  wait_and_report(receive, status);
}

[[gnu::flatten]] void start_receive(void* buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                                    MPI_Request* request) {
  messaging::MessageArgs args = checked_message_args(buf, count, type, source, tag, comm, Wildcards::allowed);
  MPI_Request& handle = required(request, "request");
  const auto receive = make_ref<messaging::ImmediateReceive>(std::move(args));
  const bool is_short = !receive->needs_helper(p2p::engine.settings.eager_limit_bytes);  // inline, unlike its own check
  handle = is_short ? new_handle<MPI_Request>(*receive) : new_running_request(*receive);
}

void mpi_recv(void* buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  receive_now(buf, count, type, source, tag, comm, status);
}

void mpi_irecv(void* buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
               MPI_Request* request) {
  start_receive(buf, count, type, source, tag, comm, request);
}

void mpi_recv_init(void* buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  hand_out_persistent(make_ref<messaging::ReceiveRequest>(
                          checked_message_args(buf, count, type, source, tag, comm, Wildcards::allowed)),
                      request);
}

void mpi_sendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                  MPI_Status* status) {
  messaging::MessageArgs outgoing =
      checked_message_args(sendbuf, sendcount, sendtype, dest, sendtag, comm, Wildcards::refused);
  messaging::ImmediateReceive receive{
      checked_message_args(recvbuf, recvcount, recvtype, source, recvtag, comm, Wildcards::allowed)};
  std::optional<MpiError> send_error;
  try {
    const messaging::ImmediateSend send{std::move(outgoing), messaging::standard_mode};
    send.wait();
    if (send.status.error != ErrorCode::success) [[unlikely]]
      send_error = send.error();
  } catch (const std::bad_alloc&) {
    p2p::abort_for_memory();
  }
  if (send_error && is_interruption(send_error->code)) receive.give_up(send_error->code);
  wait_and_report(receive, status);
  if (send_error) throw MpiError{*send_error};
}

void mpi_isendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                   void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                   MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  handle = new_running_request(*messaging::start_exchange(
      checked_message_args(sendbuf, sendcount, sendtype, dest, sendtag, comm, Wildcards::refused),
      checked_message_args(recvbuf, recvcount, recvtype, source, recvtag, comm, Wildcards::allowed), false));
}

Ref<p2p::Request> start_replacing(void* buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag, int source,
                                  int recvtag, MPI_Comm comm) {
  return messaging::start_exchange(checked_message_args(buf, count, type, dest, sendtag, comm, Wildcards::refused),
                                   checked_message_args(buf, count, type, source, recvtag, comm, Wildcards::allowed),
                                   true);
}

void mpi_sendrecv_replace(void* buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag, int source, int recvtag,
                          MPI_Comm comm, MPI_Status* status) {
  wait_and_report(*start_replacing(buf, count, type, dest, sendtag, source, recvtag, comm), status);
}

void mpi_isendrecv_replace(void* buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag, int source,
                           int recvtag, MPI_Comm comm, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  handle = new_running_request(*start_replacing(buf, count, type, dest, sendtag, source, recvtag, comm));
}

// Looks for one message. With `handle`, it takes the message, so that no other receive can get it.
class Probe {
 public:
  Probe(int source, int tag, MPI_Comm comm, MPI_Message* handle, MPI_Status* status)
      : communicator_(checked<comm::Communicator>(comm)),
        wanted_{communicator_->context(comm::Purpose::point_to_point),
                checked_peer(*communicator_, source, Wildcards::allowed), checked_message_tag(tag, Wildcards::allowed)},
        handle_(handle),
        status_(status) {}

  void wait() const {
    const auto explain = [this](p2p::Needs& needs) {
      needs.list.push_back({.context = wanted_.context, .rank = wanted_.source, .tag = wanted_.tag});
    };
    while (!report())
      p2p::wait_until([this] { return p2p::peek_message(wanted_) != nullptr || verdict() != ErrorCode::success; },
                      explain);
  }

  bool test() const {
    const bool found = report();
    found ? void(p2p::progress()) : p2p::progress_politely();
    return found || report();
  }

 private:
  ErrorCode verdict() const {
    const auto screen = p2p::engine.matcher.screen;
    const ErrorCode code = screen != nullptr ? screen(wanted_, p2p::Direction::in) : ErrorCode::success;
    return code == ErrorCode::proc_failed_pending ? ErrorCode::proc_failed : code;
  }

  bool report() const {
    if (wanted_.source == p2p::no_process) {
      if (handle_ != nullptr) *handle_ = MPI_MESSAGE_NO_PROC;
      write_status(status_, messaging::no_process_status);
      return true;
    }
    const p2p::Message* found = p2p::peek_message(wanted_);
    if (const ErrorCode code = verdict();
        code == ErrorCode::revoked || (code != ErrorCode::success && found == nullptr))
      fail(code, "{}", p2p::cause_of_interruption(code));
    if (found == nullptr) return false;
    write_status(status_, found->status());
    if (handle_ == nullptr) return true;
    const Ref<p2p::Message> message = p2p::take_message(wanted_);
    message->owner = communicator_;
    *handle_ = new_handle<MPI_Message>(*message);
    return true;
  }

  Ref<comm::Communicator> communicator_;
  p2p::Envelope wanted_;
  MPI_Message* handle_;
  MPI_Status* status_;
};

void mpi_probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  Probe{source, tag, comm, nullptr, status}.wait();
}

void mpi_iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  int& found = required(flag, "flag");
  found = Probe{source, tag, comm, nullptr, status}.test() ? 1 : 0;
}

void mpi_mprobe(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  Probe{source, tag, comm, &required(message, "message"), status}.wait();
}

void mpi_improbe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  int& found = required(flag, "flag");
  found = Probe{source, tag, comm, &required(message, "message"), status}.test() ? 1 : 0;
}

Ref<p2p::Request> start_matched(void* buf, MPI_Count count, MPI_Datatype type, MPI_Message* handle) {
  const bool from_nobody = required(handle, "message") == MPI_MESSAGE_NO_PROC;
  const Ref<p2p::Message> message = from_nobody ? nullptr : &checked<p2p::Message>(*handle);
  Buffer data;
  try {
    data = checked_buffer(buf, count, type);
  } catch (MpiError& error) {
    if (message) error.origin = message->owner;
    throw;
  }
  auto receive = make_ref<messaging::ReceiveRequest>(
      messaging::MessageArgs{.data = data, .type = datatype::type_of(data), .peer = p2p::no_process});
  from_nobody ? receive->start() : receive->start_with(message);
  if (message) handles.withdraw(*message);
  *handle = MPI_MESSAGE_NULL;
  return receive;
}

void mpi_mrecv(void* buf, MPI_Count count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  wait_and_report(*start_matched(buf, count, type, message), status);
}

void mpi_imrecv(void* buf, MPI_Count count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  handle = new_running_request(*start_matched(buf, count, type, message));
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/receive.inc"
