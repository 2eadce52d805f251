#include "mpid/supervisor/lead/followers.hpp"

#include <limits>

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/job_link.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_followers = 1024;
constexpr std::size_t max_attached = 16;
constexpr std::size_t max_backlog_bytes = 16 << 20;
constexpr std::size_t max_recent_bytes = 64 << 10;
constexpr std::size_t max_recent_pieces = 4096;
constexpr std::size_t max_client_frame_bytes = 4096;

protocol::ToClient make_output(bool is_error, std::string_view text) {
  protocol::ToClient message;
  message.mutable_output()->set_is_error(is_error);
  message.mutable_output()->set_data(text.data(), text.size());
  return message;
}

std::string make_result_frame(const protocol::JobResult& result) {
  protocol::ToClient message;
  *message.mutable_result() = result;
  return message.SerializeAsString();
}

}  // namespace

Followers::Followers(Loop& loop, std::chrono::milliseconds node_timeout, OnInspect on_inspect)
    : node_timeout_(node_timeout), on_inspect_(std::move(on_inspect)), timer_(loop) {}

void Followers::add(std::unique_ptr<Connection> connection, bool with_output) {
  if (followers_.size() >= max_followers || (with_output && with_output_ >= max_attached)) {
    protocol::ToClient refusal;
    refusal.set_lost(
        fmt::format("at most {} clients may follow a job, and {} of them its output", max_followers, max_attached));
    connection->send(refusal.SerializeAsString());
    return;
  }
  Connection& added = *enrol(std::move(connection), with_output)->connection;
  if (with_output) {
    for (const protocol::ToClient& piece : recent_) added.send(piece.SerializeAsString());
  }
  if (!result_frame_.empty()) added.send(result_frame_);
  if (!timer_.running()) beat();
}

Followers::Position Followers::enrol(std::unique_ptr<Connection> connection, bool with_output) {
  const auto position =
      followers_.insert(followers_.end(), {.connection = std::move(connection), .with_output = with_output});
  with_output_ += with_output ? 1 : 0;
  position->connection->start({.on_frame = [this, position](const std::string& frame) { receive(*position, frame); },
                               .on_closed = [this, position](const Error&) { remove(position); },
                               .on_drained = [this, position] { drained(position); }},
                              max_client_frame_bytes);
  return position;
}

void Followers::receive(Follower& follower, const std::string& frame) const {
  protocol::FromClient message;
  if (follower.inspection || !message.ParseFromString(frame) || !message.has_inspect()) return;
  follower.inspection = std::make_unique<Lifetime>();
  on_inspect_(message.inspect(), follower.inspection->guard([&follower](const protocol::Inspection& inspection) {
    protocol::ToClient reply;
    *reply.mutable_inspection() = inspection;
    follower.connection->send(reply.SerializeAsString());
  }));
}

void Followers::show(bool is_error, std::string_view text) {
  remember(is_error, text);
  if (with_output_ == 0) return;
  const std::string frame = make_output(is_error, text).SerializeAsString();
  for (Follower& follower : followers_) {
    if (!follower.with_output) continue;
    if (follower.missed_bytes > 0 || follower.connection->queued_bytes() > max_backlog_bytes) {
      follower.missed_bytes += text.size();
    } else {
      follower.connection->send(frame);
    }
  }
}

void Followers::remember(bool is_error, std::string_view text) {
  recent_.push_back(make_output(is_error, text));
  recent_bytes_ += text.size();
  while (recent_.size() > max_recent_pieces ||
         recent_bytes_ - recent_.front().output().data().size() >= max_recent_bytes) {
    recent_bytes_ -= recent_.front().output().data().size();
    recent_.pop_front();
  }
}

void Followers::announce(const protocol::JobResult& result) {
  result_frame_ = make_result_frame(result);
  for (Follower& follower : followers_) {
    tell_missed(follower);
    follower.connection->send(result_frame_);
  }
}

void Followers::conclude(const protocol::JobResult& result, std::unique_ptr<Connection> submitter, Callback done) {
  if (submitter) enrol(std::move(submitter), false)->connection->send(make_result_frame(result));
  done_ = std::move(done);
  await_readers(std::numeric_limits<std::size_t>::max());
}

void Followers::await_readers(std::size_t unread_before) {
  std::size_t unread = 0;
  for (const Follower& follower : followers_) unread += follower.connection->queued_bytes();
  if (followers_.empty() || unread >= unread_before) {
    done_();
  } else {
    timer_.start(node_timeout_, [this, unread] { await_readers(unread); });
  }
}

void Followers::drained(Position follower) {
  if (result_frame_.empty()) {
    tell_missed(*follower);
  } else if (follower->connection->queued_bytes() == 0) {
    remove(follower);
  }
}

void Followers::remove(Position follower) {
  with_output_ -= follower->with_output ? 1 : 0;
  followers_.erase(follower);
  if (followers_.empty() && done_) done_();
}

void Followers::beat() {
  if (followers_.empty()) return;
  for (const Follower& follower : followers_) {
    if (follower.connection->queued_bytes() == 0) follower.connection->send({});
  }
  timer_.start(heartbeat_period(node_timeout_), [this] { beat(); });
}

void Followers::tell_missed(Follower& follower) {
  if (follower.missed_bytes == 0) return;
  protocol::ToClient message;
  message.set_notice(fmt::format("skipped {} of output, which came faster than it was read here",
                                 format_rounded_size(std::exchange(follower.missed_bytes, 0))));
  follower.connection->send(message.SerializeAsString());
}

}  // namespace mpid
