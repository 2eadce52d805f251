#include "mpid/supervisor/lead/streams/job_output.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/protocol/output_pattern.hpp"
#include "mpid/supervisor/lead/streams/labeller.hpp"
#include "mpid/supervisor/lead/streams/rank_pattern.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_pending_bytes = 1 << 20;
constexpr std::size_t max_pending_bytes_at_end = 16 << 20;
constexpr std::chrono::milliseconds wait_step{100};
constexpr std::chrono::seconds least_wait{1};
constexpr std::chrono::milliseconds time_for_last_output{1500};  // after grace; mpid kills a lead that takes 3 s

Result<Fd> create_file(const std::string& path, bool appends) {
  Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | (appends ? 0 : O_TRUNC) | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666)};
  if (!file) return errno_error("output file {}", printable(path));
  return file;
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

struct JobOutput::Files {
  Destinations of_both;
  std::array<Destinations, 2> of_stream;
  Destinations all;
};

JobOutput::JobOutput(Loop& loop, const protocol::Assignment& assignment, Handlers handlers)
    : loop_(loop),
      assignment_(assignment),
      handlers_(std::move(handlers)),
      output_lines_(loop, std::bind_front(&JobOutput::queue, this)),
      error_lines_(loop, std::bind_front(&JobOutput::queue, this)),
      wait_timer_(loop) {}

void JobOutput::use_descriptors(Fd output, Fd error) {
  destinations_.push_back(std::make_shared<Destination>("standard output", std::move(output)));
  if (error) destinations_.push_back(std::make_shared<Destination>("standard error", std::move(error)));
  all_ = destinations_;
}

Result<JobOutput::Files> JobOutput::create_files(const protocol::StreamOptions& options,
                                                 const protocol::Assignment& assignment) {
  Files files;
  std::map<std::string, std::shared_ptr<Destination>> by_path;
  const auto add = [&](const std::string& path, Destinations& list) -> Result<void> {
    if (!by_path.contains(path)) {
      Result<Fd> file = create_file(path, options.append());
      if (!file) return file.error();
      by_path[path] =
          files.all.emplace_back(std::make_shared<Destination>("output file " + printable(path), std::move(*file)));
    }
    list.push_back(by_path[path]);
    return {};
  };
  const auto ranks = static_cast<std::uint32_t>(assignment.node_of_rank_size());
  for (std::uint32_t rank = 0; rank < ranks && !options.output_pattern().empty(); ++rank) {
    const Result<std::string> path = expand_output_pattern(options.output_pattern(), assignment.job(), rank);
    if (path && by_path.contains(*path)) break;
    if (const Result<void> added = path ? add(*path, files.of_both) : path.error(); !added) return added.error();
  }
  for (const bool is_error : {false, true}) {
    const std::string& pattern = is_error ? options.error_files() : options.output_files();
    for (std::uint32_t rank = 0; rank < ranks && !pattern.empty(); ++rank) {
      const std::filesystem::path path = expand_rank_pattern(pattern, assignment, 0, rank);
      std::error_code shown_by_open;
      std::filesystem::create_directories(path.parent_path(), shown_by_open);
      if (const Result<void> added = add(path, files.of_stream[is_error]); !added) return added.error();
    }
  }
  return files;
}

void JobOutput::open_files(const protocol::StreamOptions& options, std::function<void(Result<void>)> done) {
  to_files_ = !options.output_pattern().empty();
  files_are_copies_ = options.files_are_copies();
  const auto opened = [this, done = std::move(done)](Result<Files> files) {
    if (!files) return done(files.error());
    if (to_files_) destinations_ = std::move(files->of_both);
    stream_files_ = std::move(files->of_stream);
    all_.insert(all_.end(), files->all.begin(), files->all.end());
    done({});
  };
  loop_.offload(lifetime_, [options, assignment = assignment_] { return create_files(options, assignment); }, opened);
}

const std::shared_ptr<JobOutput::Destination>& JobOutput::destination_of(const protocol::RankOutput& output) const {
  if (!to_files_) return output.is_error() ? destinations_.back() : destinations_.front();
  return destinations_[output.world() == 0 && output.rank() < destinations_.size() ? output.rank() : 0];
}

void JobOutput::write(protocol::RankOutput output) {
  if (destinations_.empty() || output.data().empty()) return;
  if (const Destinations& files = stream_files_[output.is_error()]; !files.empty()) {
    const std::shared_ptr<Destination>& file =
        files[output.world() == 0 && output.rank() < files.size() ? output.rank() : 0];
    append(file, labelled(*file, output, output.data()));
    if (!files_are_copies_) return;
  }
  const std::shared_ptr<Destination>& destination = destination_of(output);
  if (destination == destinations_.front()) return output_lines_.add(std::move(output));
  to_files_ ? queue(std::move(output)) : error_lines_.add(std::move(output));
}

void JobOutput::flush() {
  output_lines_.flush();
  error_lines_.flush();
}

std::string JobOutput::labelled(Destination& destination, const protocol::RankOutput& output, std::string text) const {
  if (label_pattern_.empty()) return text;
  const std::string label = expand_rank_pattern(label_pattern_, assignment_, output.world(), output.rank());
  return destination.labeller.label({output.world(), output.rank()}, label, text);
}

void JobOutput::queue(protocol::RankOutput output) {
  const std::shared_ptr<Destination>& destination = destination_of(output);
  std::string text = labelled(*destination, output, std::move(*output.mutable_data()));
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
  for (const std::shared_ptr<Destination>& destination : all_) {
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
  for (const std::shared_ptr<Destination>& destination : all_) {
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
