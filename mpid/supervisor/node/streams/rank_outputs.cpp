#include "mpid/supervisor/node/streams/rank_outputs.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "mpid/supervisor/node/streams/descriptor_name.hpp"

namespace mpid {
namespace {

constexpr std::size_t read_bytes = 64 << 10;
constexpr std::size_t max_drained_bytes = 2 << 20;  // more than a pipe holds; the rest is from outside the job
constexpr std::size_t max_terminals = 256;          // a machine has a few thousand, and logins need them too

struct Ends {
  Fd ours;
  Fd theirs;
};

std::optional<Ends> open_terminal(const protocol::TerminalSize& size) {
  Ends ends{.ours = Fd{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)}};
  if (!ends.ours || ::unlockpt(ends.ours.get()) < 0) return std::nullopt;
  ends.theirs.reset(::ioctl(ends.ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios mode{};
  if (!ends.theirs || ::tcgetattr(ends.theirs.get(), &mode) < 0) return std::nullopt;
  mode.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // the real terminal does that
  ::tcsetattr(ends.theirs.get(), TCSANOW, &mode);
  const winsize window{.ws_row = static_cast<unsigned short>(size.rows()),
                       .ws_col = static_cast<unsigned short>(size.columns())};
  ::ioctl(ends.theirs.get(), TIOCSWINSZ, &window);
  return ends;
}

Result<Ends> open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) < 0) return errno_error("pipe for output");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Ends{.ours = Fd{ends[0]}, .theirs = Fd{ends[1]}};
}

}  // namespace

struct RankOutputs::Pipe {
  Pipe(Loop& loop, Source source, Fd end, bool is_terminal)
      : source(source), end(std::move(end)), is_terminal(is_terminal), watch(loop, this->end.get()), hold_timer(loop) {}

  Source source;
  Fd end;
  bool is_terminal;
  Watch watch;
  Timer hold_timer;
  LineBuffer lines;
  Clock::duration held_since{};  // in flowing_time(), which leaves out pauses
  std::optional<std::chrono::milliseconds> hold;
  bool was_full = false;  // at the last read, which may therefore have cut a write in two
  bool waiting = false;
  std::size_t drained_bytes = 0;
};

RankOutputs::RankOutputs(Loop& loop, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)), buffer_(read_bytes), resumption_(loop) {}

RankOutputs::~RankOutputs() = default;

Result<Fd> RankOutputs::open(Source source, const protocol::TerminalSize* terminal) {
  std::optional<Ends> ends =
      terminal != nullptr && terminals_ < max_terminals ? open_terminal(*terminal) : std::nullopt;
  const bool is_terminal = ends.has_value();
  if (is_terminal) {
    ++terminals_;
    source.sharing = OutputSharing::none;
  } else if (Result<Ends> pipe = open_pipe()) {
    ends = std::move(*pipe);
  } else {
    return pipe.error();
  }
  const std::uint64_t key = next_key_++;
  pipes_[key] = std::make_unique<Pipe>(loop_, source, std::move(ends->ours), is_terminal);
  await_more(key, *pipes_[key]);
  return std::move(ends->theirs);
}

std::set<std::string> RankOutputs::names() const {
  std::set<std::string> names;
  for (const auto& [key, pipe] : pipes_) {
    std::array<char, 64> path{};
    const bool named = pipe->is_terminal && ::ptsname_r(pipe->end.get(), path.data(), path.size()) == 0;
    names.insert(named ? path.data() : pipe_name(pipe->end.get()));
  }
  return names;
}

void RankOutputs::pause(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  if (paused) {
    was_paused_ = true;
    paused_at_ = Clock::now();
    return;
  }
  paused_time_ += Clock::now() - paused_at_;
  resumption_.start({}, [this] { serve_waiting(); });
}

void RankOutputs::drain() {
  draining_ = true;
  for (const auto& [key, pipe] : pipes_) await_more(key, *pipe);
  serve_waiting();
}

void RankOutputs::serve_waiting() {
  while (!paused_ && !waiting_.empty()) {
    const std::uint64_t key = waiting_.front();
    waiting_.pop_front();
    pipes_.at(key)->waiting = false;
    serve(key);
  }
}

void RankOutputs::serve(std::uint64_t key) {
  Pipe& pipe = *pipes_.at(key);
  const ssize_t count = ::read(pipe.end.get(), buffer_.data(), buffer_.size());
  const bool empty = count < 0 && errno == EAGAIN;
  if (count > 0) take(pipe, {buffer_.data(), static_cast<std::size_t>(count)});
  const bool ended = count > 0 ? pipe.drained_bytes > max_drained_bytes : !empty || draining_;
  // A held line is overdue only once the pipe is empty, since the rest of the line may be in the pipe.
  const bool overdue = empty && pipe.hold && flowing_time() - pipe.held_since >= *pipe.hold;
  if (ended || overdue) deliver(pipe, pipe.lines.take_held());
  if (!ended) {
    await_more(key, pipe);
    return;
  }
  if (pipe.is_terminal) --terminals_;
  pipes_.erase(key);
  if (pipes_.empty()) handlers_.on_all_closed();
}

void RankOutputs::take(Pipe& pipe, std::string_view bytes) {
  bytes_read_ += bytes.size();
  if (draining_) pipe.drained_bytes += bytes.size();
  const bool was_holding = pipe.lines.holds();
  const bool continues_write = std::exchange(pipe.was_full, bytes.size() > read_bytes / 2) && was_holding;
  const auto hold = partial_line_hold(bytes.size() + (continues_write ? read_bytes : 0), pipe.source.sharing);
  if (std::exchange(pipe.hold, hold) != hold) pipe.hold_timer.cancel();
  std::string lines = pipe.lines.add(bytes);
  if (!was_holding || !lines.empty()) pipe.held_since = flowing_time();
  deliver(pipe, std::move(lines));
}

void RankOutputs::await_more(std::uint64_t key, Pipe& pipe) {
  const auto queue = [this, key, &pipe] {
    pipe.watch.cancel();
    pipe.hold_timer.cancel();
    if (!std::exchange(pipe.waiting, true)) waiting_.push_back(key);
  };
  if (draining_) {
    queue();
    return;
  }
  const auto take_turn = [this, key, queue] { paused_ || !waiting_.empty() ? queue() : serve(key); };
  pipe.watch.when_readable(take_turn);
  if (pipe.lines.holds() && pipe.hold && !pipe.hold_timer.running()) {
    pipe.hold_timer.start(pipe.held_since + *pipe.hold - flowing_time(), take_turn);
  }
}

void RankOutputs::deliver(const Pipe& pipe, std::string data) const {
  if (data.empty()) return;
  protocol::RankOutput output;
  output.set_world(pipe.source.world);
  output.set_rank(pipe.source.rank);
  output.set_is_error(pipe.source.is_error);
  output.set_data(std::move(data));
  handlers_.on_output(std::move(output));
}

RankOutputs::Clock::duration RankOutputs::flowing_time() const {
  return (paused_ ? paused_at_ : Clock::now()).time_since_epoch() - paused_time_;
}

}  // namespace mpid
