#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/protocol/link.pb.h"
#include "mpid/supervisor/lead/streams/line_guard.hpp"

namespace mpid {

// The lead's writer of all ranks' output, to the submitter's descriptors or to files. The writes run on other threads,
// since they block for as long as the reader likes.
class JobOutput {
 public:
  struct Handlers {
    std::function<void(bool paused)> on_pressure;
    std::function<void(bool is_error, std::string_view text)> on_text;  // a copy, for attach
    std::function<void(const Error&)> on_failed;  // once for each destination, which then discards what it gets
    Callback on_idle;
  };

  JobOutput(Loop& loop, const protocol::Assignment& assignment, Handlers handlers);

  void label_lines(std::string pattern) { label_pattern_ = std::move(pattern); }
  void use_descriptors(Fd output, Fd error);  // without `error`, both streams go to `output`
  void open_files(const protocol::StreamOptions& options, std::function<void(Result<void>)> done);

  void write(protocol::RankOutput output);
  void flush();                                    // no more will come, so nothing waits for the end of an open line
  void write_epilogue(const std::string& reason);  // as the last line of each file, unless it is empty
  bool is_open() const { return !destinations_.empty(); }
  bool idle() const { return pending_bytes_ == 0; }
  bool to_files() const { return to_files_; }
  bool error_line_open() const;

  // For a job that is ending: buffers more, so that a slow reader does not block the ranks' last output.
  void make_room();

  // For a job that is told to end: from now on, output is dropped for a destination that blocks this long in total.
  void limit_wait(std::chrono::milliseconds timeout);
  std::string describe_unread() const;  // what was dropped for that reason, or nothing

 private:
  struct Destination;

  using Destinations = std::vector<std::shared_ptr<Destination>>;
  struct Files;

  static Result<Files> create_files(const protocol::StreamOptions& options, const protocol::Assignment& assignment);
  std::string labelled(Destination& destination, const protocol::RankOutput& output, std::string text) const;
  const std::shared_ptr<Destination>& destination_of(const protocol::RankOutput& output) const;
  void queue(protocol::RankOutput output);
  void append(const std::shared_ptr<Destination>& destination, std::string text);
  void start_writing(const std::shared_ptr<Destination>& destination);
  void finish_writing(const std::shared_ptr<Destination>& destination, const Result<void>& written);
  void give_up(Destination& destination);
  void give_up_stalled();
  void account(std::size_t pending_bytes);

  Loop& loop_;
  const protocol::Assignment& assignment_;
  Handlers handlers_;
  Destinations destinations_;                 // output and error, one for both, or one for each rank
  std::array<Destinations, 2> stream_files_;  // by rank, of output and of error, if that stream has files of its own
  bool files_are_copies_ = false;
  Destinations all_;
  LineGuard output_lines_;  // for the first destination; each further file has only one rank
  LineGuard error_lines_;
  bool to_files_ = false;
  std::string label_pattern_;
  std::size_t pending_bytes_ = 0;
  bool ending_ = false;
  bool paused_ = false;
  std::chrono::milliseconds max_wait_ = std::chrono::milliseconds::max();
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::time_point::max();
  Timer wait_timer_;
  Lifetime lifetime_;
};

}  // namespace mpid
