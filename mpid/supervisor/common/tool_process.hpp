#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "mpid/containment/child.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

// One run of a program beside the supervisor, such as mpid-stacks, which reads a message and answers with another.
// Destroying this ends it.
class ToolProcess {
 public:
  using Done = std::function<void(const Result<std::string>&)>;

  ToolProcess(Loop& loop, std::string name, const std::string& question, std::chrono::milliseconds limit, Done done);
  ToolProcess(const ToolProcess&) = delete;
  ~ToolProcess();

 private:
  Result<void> start(const std::string& question);
  Result<std::string> read_answer() const;
  void finish(const Result<std::string>& answer);

  Loop& loop_;
  std::string name_;
  Done done_;
  Fd answer_;
  Child child_;
  std::optional<Watch> exit_watch_;
  Timer timer_;
};

template <class Answer>
ToolProcess::Done parsing(std::function<void(const Result<Answer>&)> done) {
  return [done = std::move(done)](const Result<std::string>& bytes) {
    if (!bytes) return done(bytes.error());
    Answer answer;
    answer.ParseFromString(*bytes) ? done(answer) : done(Error{"an answer is damaged"});
  };
}

}  // namespace mpid
