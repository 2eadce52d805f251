#include "mpid/daemon/clients/client.hpp"

#include <sys/socket.h>

#include <utility>

#include "mpid/base/build_info.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

pid_t peer_pid(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

}  // namespace

Client::Client(Loop& loop, Fd socket, protocol::Account account, Serve serve, Callback on_finished)
    : loop_(loop),
      pid_(peer_pid(socket)),
      connection_(UnixConnection::adopt(loop, std::move(socket))),
      account_(std::move(account)),
      serve_(std::move(serve)),
      on_finished_(std::move(on_finished)),
      timer_(loop) {
  connection_->start({.on_frame = [this](const std::string& frame) { receive(frame); },
                      .on_closed = [this](const Error& why) { refuse(why.context("mpid cannot read the request")); },
                      .on_drained =
                          [this] {
                            if (answered_) finish();
                          }},
                     max_request_bytes);
  timer_.start(timeout, [this] { finish(); });
}

void Client::receive(const std::string& frame) {
  protocol::Request request;
  if (answered_ || !serve_ || !request.ParseFromString(frame)) return refuse(Error{"the request is malformed"});
  if (request.version() != protocol::version) {
    return refuse(make_error("mpictl speaks protocol {}, and the running mpid {} speaks protocol {}; restart mpid",
                             request.version(), build_info::version, protocol::version));
  }
  timer_.start(3s, [this] { show_signs_of_life(); });
  std::exchange(serve_, {})(*this, request);
}

void Client::show_signs_of_life() {
  if (connection_->queued_bytes() == 0) connection_->send({});
  timer_.start(3s, [this] { show_signs_of_life(); });
}

void Client::reply(const protocol::Reply& reply) {
  if (std::exchange(answered_, true)) return finish();
  loop_.release_later(std::move(step_));
  connection_->send(reply.SerializeAsString());
  connection_->queued_bytes() == 0 ? finish() : timer_.start(timeout, [this] { finish(); });
}

void Client::refuse(const Error& why) {
  protocol::Reply refusal;
  refusal.set_refusal(why.message());
  reply(refusal);
}

Fd Client::accept(const std::string& job, bool caller_starts_lead) {
  protocol::Reply accepted;
  accepted.set_accepted(job);
  accepted.set_caller_starts_lead(caller_starts_lead);
  const bool was_answered = answered_;
  reply(accepted);
  return !was_answered && connection_->queued_bytes() == 0 ? connection_->release() : Fd{};
}

void Client::finish() {
  answered_ = true;
  timer_.start(0s, on_finished_);
}

}  // namespace mpid
