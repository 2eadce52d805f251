#include "mpid/supervisor/lead/streams/job_output.hpp"

#include <fcntl.h>

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/protocol/output_pattern.hpp"
#include "mpid/supervisor/lead/streams/labeller.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_pending_bytes = 1 << 20;
constexpr std::size_t max_pending_bytes_at_end = 16 << 20;
constexpr std::chrono::milliseconds wait_step{100};
constexpr std::chrono::seconds least_wait{1};
constexpr std::chrono::milliseconds time_for_last_output{1500};  // after grace; mpid kills a lead that takes 3 s

std::string label_of(const protocol::RankOutput& output) {
  return output.world() == 0 ? fmt::format("[{}] ", output.rank())
                             : fmt::format("[{}.{}] ", output.world(), output.rank());
}

}  // namespace

struct JobOutput::Destination {
  Destination(std::string name, Fd descriptor) : name(std::move(name)), descriptor(std::move(descriptor)) {}

  std::string name;
  Fd descriptor;
  std::string queued;
  std::string in_flight;  // a worker thread reads it; empty while there is none
  Labeller labeller;
  bool line_open = false;
  std::chrono::milliseconds waited{};  // since limit_wait()
  bool given_up = false;
  std::size_t unread_bytes = 0;  // dropped because the reader was too slow; an upper bound
};

JobOutput::JobOutput(Loop& loop, Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      output_lines_(loop, std::bind_front(&JobOutput::queue, this)),
      error_lines_(loop, std::bind_front(&JobOutput::queue, this)),
      wait_timer_(loop) {}

void JobOutput::use_descriptors(Fd output, Fd error) {
  destinations_.push_back(std::make_shared<Destination>("standard output", std::move(output)));
  if (error) destinations_.push_back(std::make_shared<Destination>("standard error", std::move(error)));
}

Result<std::vector<std::shared_ptr<JobOutput::Destination>>> JobOutput::create_files(
    const protocol::StreamOptions& options, const std::string& job, std::uint32_t ranks) {
  std::vector<std::shared_ptr<Destination>> files;
  std::string previous_path;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    const Result<std::string> path = expand_output_pattern(options.output_pattern(), job, rank);
    if (!path) return path.error();
    if (std::exchange(previous_path, *path) == *path) break;
    const std::string name = "output file " + printable(*path);
    const int emptying = options.append() ? 0 : O_TRUNC;
    Fd file{::open(path->c_str(), O_WRONLY | O_CREAT | emptying | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666)};
    if (!file) return errno_error("{}", name);
    files.push_back(std::make_shared<Destination>(name, std::move(file)));
  }
  return files;
}

void JobOutput::open_files(const protocol::StreamOptions& options, const std::string& job, std::uint32_t ranks,
                           std::function<void(Result<void>)> done) {
  to_files_ = true;
  const auto opened = [this, done = std::move(done)](Result<std::vector<std::shared_ptr<Destination>>> files) {
    if (files) destinations_ = std::move(*files);
    done(files ? Result<void>{} : files.error());
  };
  loop_.offload(lifetime_, [=] { return create_files(options, job, ranks); }, opened);
}

const std::shared_ptr<JobOutput::Destination>& JobOutput::destination_of(const protocol::RankOutput& output) const {
  if (!to_files_) return output.is_error() ? destinations_.back() : destinations_.front();
  return destinations_[output.world() == 0 && output.rank() < destinations_.size() ? output.rank() : 0];
}

void JobOutput::write(protocol::RankOutput output) {
  if (destinations_.empty() || output.data().empty()) return;
  const std::shared_ptr<Destination>& destination = destination_of(output);
  if (destination == destinations_.front()) return output_lines_.add(std::move(output));
  to_files_ ? queue(std::move(output)) : error_lines_.add(std::move(output));
}

void JobOutput::flush() {
  output_lines_.flush();
  error_lines_.flush();
}

void JobOutput::queue(protocol::RankOutput output) {
  const std::shared_ptr<Destination>& destination = destination_of(output);
  std::string text = std::move(*output.mutable_data());
  if (labelled_) text = destination->labeller.label(label_of(output), text);
  handlers_.on_text(output.is_error(), text);
  if (destination->unread_bytes > 0) destination->unread_bytes += text.size();
  append(destination, std::move(text));
}

void JobOutput::write_epilogue(const std::string& reason) {
  if (reason.empty()) return;
  for (const std::shared_ptr<Destination>& destination : destinations_)
    append(destination, fmt::format("{}mpictl: {}\n", destination->line_open ? "\n" : "", reason));
}

void JobOutput::append(const std::shared_ptr<Destination>& destination, std::string text) {
  if (destination->given_up) return;
  destination->line_open = text.back() != '\n';
  const std::size_t size = text.size();
  destination->queued.empty() ? destination->queued.swap(text) : void(destination->queued += text);
  if (destination->in_flight.empty()) start_writing(destination);
  account(pending_bytes_ + size);
}

bool JobOutput::error_line_open() const {
  return !to_files_ && !destinations_.empty() && destinations_.back()->line_open;
}

void JobOutput::start_writing(const std::shared_ptr<Destination>& destination) {
  destination->in_flight.swap(destination->queued);
  loop_.offload(
      lifetime_, [=] { return write_blocking(destination->descriptor.get(), destination->in_flight); },
      std::bind_front(&JobOutput::finish_writing, this, destination));
}

void JobOutput::finish_writing(const std::shared_ptr<Destination>& destination, const Result<void>& written) {
  if (destination->given_up) return;
  if (!written) {
    handlers_.on_failed(written.error().context("{}", destination->name));
    give_up(*destination);
    return;
  }
  const std::size_t size = destination->in_flight.size();
  destination->in_flight.clear();
  if (destination->queued.empty()) {
    destination->in_flight.shrink_to_fit();
    destination->queued.shrink_to_fit();
  } else {
    start_writing(destination);
  }
  account(pending_bytes_ - size);
}

void JobOutput::give_up(Destination& destination) {
  if (std::exchange(destination.given_up, true)) return;
  account(pending_bytes_ - destination.in_flight.size() - std::exchange(destination.queued, {}).size());
}

void JobOutput::make_room() {
  if (!std::exchange(ending_, true) && paused_) account(pending_bytes_);
}

void JobOutput::limit_wait(std::chrono::milliseconds timeout) {
  deadline_ = std::min(deadline_, std::chrono::steady_clock::now() + timeout + time_for_last_output);
  max_wait_ = std::min(max_wait_, timeout);
  if (!wait_timer_.running()) wait_timer_.start(wait_step, [this] { give_up_stalled(); });
}

// Each destination may block for `max_wait_` in total, so neither a dead nor a very slow reader holds up the job.
void JobOutput::give_up_stalled() {
  for (const std::shared_ptr<Destination>& destination : destinations_) {
    if (destination->given_up || destination->in_flight.empty()) continue;
    destination->waited += wait_step;
    const bool overdue = destination->waited > least_wait && std::chrono::steady_clock::now() > deadline_;
    if (destination->waited <= max_wait_ && !overdue) continue;
    destination->unread_bytes = destination->in_flight.size() + destination->queued.size();
    give_up(*destination);
  }
  wait_timer_.start(wait_step, [this] { give_up_stalled(); });
}

std::string JobOutput::describe_unread() const {
  std::size_t bytes = 0;
  std::string names;
  for (const std::shared_ptr<Destination>& destination : destinations_) {
    if (destination->unread_bytes == 0) continue;
    bytes += destination->unread_bytes;
    names = names.empty() ? destination->name : "output";
  }
  if (bytes == 0) return {};
  return fmt::format("up to {} of {} was dropped, since it was not read in time", format_rounded_size(bytes), names);
}

void JobOutput::account(std::size_t pending_bytes) {
  pending_bytes_ = pending_bytes;
  const bool paused = pending_bytes > (ending_ ? max_pending_bytes_at_end : max_pending_bytes);
  if (std::exchange(paused_, paused) != paused) handlers_.on_pressure(paused);
  if (idle()) handlers_.on_idle();
}

}  // namespace mpid
