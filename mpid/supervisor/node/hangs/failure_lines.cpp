#include "mpid/supervisor/node/hangs/failure_lines.hpp"

#include <utility>

namespace mpid {
namespace {

constexpr std::chrono::seconds time_for_lines{5};

protocol::ToLead with_lines(protocol::RankAborted aborted, const std::vector<wire::Mention>& mentions,
                            const protocol::Found& found) {
  int index = 0;
  for (const wire::Mention& mention : mentions) {
    std::string& line = mention.text.empty() ? *aborted.mutable_reason() : *aborted.add_details();
    line += mention.text;
    if (index < found.call_sites_size() && !found.call_sites(index).empty())
      line += ", called from " + found.call_sites(index);
    ++index;
  }
  protocol::ToLead message;
  *message.mutable_aborted() = std::move(aborted);
  return message;
}

}  // namespace

void FailureLines::report_abort(const protocol::RankAborted& aborted, const std::vector<wire::Mention>& mentions) {
  if (mentions.empty()) return job_.send(with_lines(aborted, {}, {}));
  Failure failure{.report = [this, aborted, mentions](const Result<protocol::Found>& found) {
    job_.send(with_lines(aborted, mentions, found ? *found : protocol::Found{}));
  }};
  for (const wire::Mention& mention : mentions) add_callers(failure.lookup, mention.callers);
  add(std::move(failure));
}

void FailureLines::report_crash(const protocol::RankId& rank, pid_t process, pid_t thread, Callback release) {
  Failure failure{.report = [this, rank, release = std::move(release)](const Result<protocol::Found>& found) {
    protocol::ToLead message;
    *message.mutable_crashed()->mutable_rank() = rank;
    protocol::ThreadStack& stack = *message.mutable_crashed()->mutable_stack();
    if (!found) stack.set_failure(found.error().message());
    if (found && found->processes_size() > 0) stack = found->processes(0).threads(0);
    job_.send(std::move(message));
    release();
  }};
  failure.lookup.add_pids(static_cast<std::uint32_t>(process));
  failure.lookup.set_crashed_thread(static_cast<std::uint32_t>(thread));
  add(std::move(failure));
}

void FailureLines::add(Failure failure) {
  if (stopped_) return failure.report(protocol::Found{});
  failures_.push_back(std::move(failure));
  if (failures_.size() == 1) look_up_first();
}

void FailureLines::look_up_first() {
  lookup_.emplace(job_.loop, failures_.front().lookup, time_for_lines, [this](const Result<protocol::Found>& found) {
    failures_.front().report(found);
    failures_.pop_front();
    failures_.empty() ? lookup_.reset() : look_up_first();
  });
}

void FailureLines::stop() {
  stopped_ = true;
  lookup_.reset();
  for (const Failure& failure : std::exchange(failures_, {})) failure.report(protocol::Found{});
}

}  // namespace mpid
