#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <string_view>

#include "mpid/event/connection.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// The clients that follow a job with attach, wait or inspect, and in the end the submitter too. None can hold the job
// back: one that falls behind misses output, and is told so.
class Followers {
 public:
  using Reply = std::function<void(const protocol::Inspection&)>;  // does nothing once the client has gone
  using OnInspect = std::function<void(const protocol::Inspect&, Reply)>;

  Followers(Loop& loop, std::chrono::milliseconds node_timeout, OnInspect on_inspect);

  void add(std::unique_ptr<Connection> connection, bool with_output);
  void show(bool is_error, std::string_view text);

  void announce(const protocol::JobResult& result);  // sends it to present and future followers

  // Sends the submitter its result; call announce() first. `done` is called when all is written, or when no client has
  // read anything for node_timeout.
  void conclude(const protocol::JobResult& result, std::unique_ptr<Connection> submitter, Callback done);

 private:
  struct Follower {
    std::unique_ptr<Connection> connection;
    bool with_output = false;
    std::size_t missed_bytes = 0;
    std::unique_ptr<Lifetime> inspection;  // set once the client has asked to inspect
  };
  using Position = std::list<Follower>::iterator;

  Position enrol(std::unique_ptr<Connection> connection, bool with_output);
  void await_readers(std::size_t unread_before);
  void receive(Follower& follower, const std::string& frame) const;
  void drained(Position follower);
  void remove(Position follower);
  void beat();
  void remember(bool is_error, std::string_view text);
  static void tell_missed(Follower& follower);

  std::chrono::milliseconds node_timeout_;
  OnInspect on_inspect_;
  std::list<Follower> followers_;
  std::size_t with_output_ = 0;
  std::deque<protocol::ToClient> recent_;  // the latest output, which a new attach gets first
  std::size_t recent_bytes_ = 0;
  Timer timer_;
  std::string result_frame_;  // once announced
  Callback done_;
};

}  // namespace mpid
