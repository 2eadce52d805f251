#include "mpid/supervisor/common/starter_link.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "mpid/event/blocking_io.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {

StarterLink::StarterLink(Loop& loop, Fd control, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {
  adopt(std::move(control));
}

void StarterLink::adopt(Fd socket) {
  connection_ = UnixConnection::adopt(loop_, std::move(socket));
  connection_->start({.on_frame = [this](const std::string& frame) { receive(frame); },
                      .on_closed =
                          [this](const Error&) {
                            was_lost_ = true;
                            if (!assigned_) handlers_.on_abandoned();
                          }},
                     protocol::max_job_frame_bytes);
}

void StarterLink::receive(const std::string& frame) {
  protocol::ToSupervisor message;
  const bool readable = message.ParseFromString(frame);
  std::vector<Fd> descriptors = connection_->take_descriptors();
  if (assigned_) {
    if (readable) handlers_.on_order(message, descriptors.empty() ? Fd{} : std::move(descriptors[0]));
  } else if (readable && message.assignment().version() == protocol::version) {
    take_assignment(message.assignment(), std::move(descriptors));
  } else {
    handlers_.on_abandoned();
  }
}

void StarterLink::take_assignment(const protocol::Assignment& assignment, std::vector<Fd> descriptors) {
  assigned_ = true;
  descriptors.resize(3);
  auto next = std::make_move_iterator(descriptors.begin());
  Fd client = assignment.role() == protocol::Assignment::MEMBER || assignment.has_submission() ? Fd{} : *next++;
  if (assignment.has_result_file()) result_file_ = *next++;
  if (assignment.has_recovery_socket()) recovery_socket_ = *next++;
  if (recovery_socket_) {
    ::fcntl(recovery_socket_.get(), F_SETFL, O_NONBLOCK);
    ::listen(recovery_socket_.get(), SOMAXCONN);  // again, so that SO_PEERCRED gives a new mpid our pid
    recovery_watch_.emplace(loop_, recovery_socket_.get());
    await_restarted_daemon();
  }
  handlers_.on_assignment(assignment, std::move(client));
}

void StarterLink::await_restarted_daemon() {
  recovery_watch_->when_readable([this] {
    connection_ = nullptr;  // the old mpid is gone, and we may need this descriptor for the new one
    Fd socket{::accept4(recovery_socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket || errno != EMFILE) await_restarted_daemon();
    if (!socket) return;
    adopt(std::move(socket));
    if (started_on_) report_started(*started_on_);
  });
}

void StarterLink::report_listening(std::uint16_t port) {
  protocol::FromSupervisor message;
  message.set_listening(port);
  if (connection_) connection_->send(message.SerializeAsString());
}

void StarterLink::report_started(protocol::MpiUsed mpi) {
  protocol::FromSupervisor message;
  *message.mutable_mpi() = mpi;
  started_on_ = std::move(mpi);
  message.set_started(true);
  if (connection_) connection_->send(message.SerializeAsString());
}

void StarterLink::ask_for_offers() {
  protocol::FromSupervisor message;
  message.set_want_offers(true);
  if (connection_) connection_->send(message.SerializeAsString());
}

void StarterLink::ask_for_members(const protocol::Tree& nodes) {
  protocol::FromSupervisor message;
  *message.mutable_grow() = nodes;
  if (connection_) connection_->send(message.SerializeAsString());
}

void StarterLink::report_result(const protocol::JobResult& result) {
  protocol::FromSupervisor message;
  *message.mutable_result() = result;
  message.mutable_result()->clear_error_line_open();
  // If the disk is full, mpid still gets the result over the connection, unless mpid is down too.
  if (result_file_) (void)write_blocking(result_file_.get(), message.result().SerializeAsString());
  if (connection_) connection_->send(message.SerializeAsString());
}

}  // namespace mpid
