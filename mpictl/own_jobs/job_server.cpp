#include "mpictl/own_jobs/job_server.hpp"

#include <sys/socket.h>

#include <csignal>

#include "mpictl/own_jobs/job_sockets.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_clients = 64;  // a further one closes the oldest
constexpr std::size_t max_request_bytes = 4096;

}  // namespace

JobServer::JobServer(Loop& loop, protocol::JobInfo job, SendToLead send)
    : loop_(loop), job_(std::move(job)), send_(std::move(send)), socket_(listen_for_own_job(job_.id())) {
  if (socket_) watch_.emplace(loop, socket_.get()).when_readable([this] { accept(); });
}

void JobServer::note_start(const protocol::MpiUsed& mpi) {
  job_.set_state(protocol::JobInfo::RUNNING);
  job_.set_started_ms(wall_clock_ms());
  *job_.mutable_mpi() = mpi;
}

void JobServer::accept() {
  Fd socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (socket || errno != EMFILE) watch_->when_readable([this] { accept(); });
  if (!socket || !is_own_user(socket)) return;
  if (clients_.size() == max_clients) clients_.pop_front();
  const auto client = clients_.insert(clients_.end(), UnixConnection::adopt(loop_, std::move(socket)));
  const auto receive = [this, client](const std::string& frame) {
    if (protocol::Request request; request.ParseFromString(frame)) serve(client, request);
  };
  (*client)->start({.on_frame = receive, .on_closed = [this, client](const Error& /*why*/) { clients_.erase(client); }},
                   max_request_bytes);
}

void JobServer::serve(Clients::iterator client, const protocol::Request& request) {
  protocol::Reply reply;
  protocol::ToSupervisor order;
  reply.set_done(true);
  if (request.has_cancel_job()) {
    order.mutable_cancel()->set_exit_status(protocol::exit_status::of_signal(SIGTERM));
    order.mutable_cancel()->set_cancelled(true);
    order.mutable_cancel()->set_reason(fmt::format("job {} was cancelled by its owner", job_.id()));
  } else if (request.has_signal_job() && job_.state() != protocol::JobInfo::RUNNING) {
    reply.set_refusal(fmt::format("job {} has not started yet", job_.id()));
  } else if (request.has_signal_job()) {
    order.set_signal(request.signal_job().signal());
  } else if (request.has_attach()) {
    order.mutable_follow()->set_with_output(request.attach().with_output());
    reply.set_accepted(job_.id());
  } else {
    (*reply.mutable_jobs()->add_jobs() = own_job(job_.id())).MergeFrom(job_);
  }
  (*client)->send(reply.SerializeAsString());
  std::vector<Fd> follower;
  if (order.has_follow()) {
    follower.push_back((*client)->release());
    clients_.erase(client);
  }
  if (order.kind_case() != protocol::ToSupervisor::KIND_NOT_SET) send_(order, std::move(follower));
}

}  // namespace mpid
