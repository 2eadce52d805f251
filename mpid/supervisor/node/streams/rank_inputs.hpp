#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

// Copies the job's standard input to those ranks of one node that read it through a pipe of ours. As with tee(1), the
// slowest sets the pace.
class RankInputs {
 public:
  struct Handlers {
    std::function<void(std::size_t bytes)> on_taken;
    Callback on_all_closed;
  };

  RankInputs(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

  Result<Fd> open();            // the rank's end; all are opened before the first add()
  void add(std::string bytes);  // empty for the end of the file

 private:
  struct Pipe {
    Pipe(Loop& loop, Fd end) : end(std::move(end)), watch(loop, this->end.get()) {}

    Fd end;
    Watch watch;
    std::size_t written_bytes = 0;  // of the first chunk
    bool full = false;
  };

  void feed();
  bool write_chunk(Pipe& pipe, const std::string& chunk);

  Loop& loop_;
  Handlers handlers_;
  std::list<Pipe> pipes_;
  std::deque<std::string> chunks_;
};

}  // namespace mpid
