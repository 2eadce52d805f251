#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/protocol/link.pb.h"
#include "mpid/supervisor/node/streams/line_buffer.hpp"

namespace mpid {

// Reads what the ranks of one node write, and hands it on in whole lines.
class RankOutputs {
 public:
  struct Source {
    std::uint32_t world = 0;
    std::uint32_t rank = 0;
    bool is_error = false;
    OutputSharing sharing = OutputSharing::none;
  };
  struct Handlers {
    std::function<void(protocol::RankOutput)> on_output;
    Callback on_all_closed;
  };

  RankOutputs(Loop& loop, Handlers handlers);
  ~RankOutputs();

  // Returns the rank's end: of a pseudo-terminal if a size is given and one can be had, else of a pipe.
  Result<Fd> open(Source source, const protocol::TerminalSize* terminal);
  bool all_closed() const { return pipes_.empty(); }
  std::size_t open_count() const { return pipes_.size(); }
  std::set<std::string> names() const;  // of the ranks' ends, as /proc shows them
  std::uint64_t bytes_read() const { return bytes_read_; }

  // While paused nothing is read, so ranks block when their pipes are full.
  void pause(bool paused);
  bool take_was_paused() { return std::exchange(was_paused_, paused_); }  // at any time since the last call

  // Once the job's processes are dead: takes what the pipes hold and closes them, whoever else still has them open.
  void drain();

 private:
  using Clock = std::chrono::steady_clock;
  struct Pipe;

  void serve(std::uint64_t key);
  void take(Pipe& pipe, std::string_view bytes);
  void serve_waiting();
  void await_more(std::uint64_t key, Pipe& pipe);
  void deliver(const Pipe& pipe, std::string data) const;
  Clock::duration flowing_time() const;

  Loop& loop_;
  Handlers handlers_;
  std::map<std::uint64_t, std::unique_ptr<Pipe>> pipes_;
  std::uint64_t next_key_ = 0;
  std::size_t terminals_ = 0;
  std::vector<char> buffer_;
  std::deque<std::uint64_t> waiting_;  // served in turn once output flows again
  Timer resumption_;
  bool draining_ = false;
  std::uint64_t bytes_read_ = 0;
  bool paused_ = false;
  bool was_paused_ = false;
  Clock::time_point paused_at_;
  Clock::duration paused_time_{};
};

}  // namespace mpid
