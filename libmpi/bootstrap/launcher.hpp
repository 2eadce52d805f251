// The connection to whatever started this process, and what it tells us about our rank and world.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/result.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::bootstrap {

// No function here waits for an answer. read_mail() passes answers to the callbacks.
class Launcher {
 public:
  // The supervisor or the PMI-1 launcher that the environment names; else this process is a world of its own.
  static Result<std::unique_ptr<Launcher>> find();
  virtual ~Launcher() = default;

  wire::Welcome welcome;
  Fd segment;    // the node's shared memory (board.hpp), if there is any
  Fd recording;  // the file for this rank's Recording, if the job is watched

  std::function<void(const wire::Endpoint&)> on_endpoint;
  std::function<void(const wire::Answer&)> on_answer;
  std::function<void(const wire::Frame&)> on_news;  // a Loss, an Interruption or a Decision
  std::optional<std::string> survey;                // the fields of a survey that we have yet to answer (snapshot.hpp)
  bool finalizing = false;
  bool released = false;  // every rank has called finalize()

  virtual bool supervised() const = 0;
  virtual int socket() const = 0;  // readable when there is mail; or -1
  virtual void read_mail() = 0;

  virtual void publish_endpoint(std::string content) = 0;
  virtual void find_endpoint(std::uint32_t rank) = 0;
  virtual void ask(const wire::Spawn& question) = 0;
  virtual void ask(const wire::Name& question) = 0;
  virtual void warn(const wire::Warning& warning) = 0;
  virtual void finalize() = 0;
  virtual void send_snapshot(const std::string& /*fields*/) {}
  virtual void announce(const wire::Interruption& /*interruption*/) {}
  virtual void propose(const wire::Proposal& /*proposal*/) {}

  bool outlives_losses() const { return welcome.on_failure == OnFailure::go_on; }

  // This returns if the launcher is going to stop the job. The program then gets its signal and can save its work.
  virtual void report_lost_link(wire::LinkFailed failure) { end_job(failure); }

  // `cause` is a wire::Abort or a wire::LinkFailed.
  [[noreturn]] void end_job(const auto& cause) {
    report_and_exit(cause);
    __builtin_unreachable();
  }

 private:
  virtual void report_and_exit(const wire::Abort& abort) = 0;
  virtual void report_and_exit(const wire::LinkFailed& failure) = 0;
};

}  // namespace mpid::bootstrap
