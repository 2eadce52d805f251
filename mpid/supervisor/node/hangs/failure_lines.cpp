#include "mpid/supervisor/node/hangs/failure_lines.hpp"

#include <utility>

namespace mpid {
namespace {

constexpr std::chrono::seconds time_for_lines{5};

}  // namespace

void FailureLines::report_abort(protocol::RankAborted aborted, const std::vector<wire::Mention>& mentions) {
  if (stopped_ || mentions.empty()) return send(std::move(aborted), mentions, {});
  if (lookup_) {
    held_.emplace_back([this, aborted, mentions] { send(aborted, mentions, {}); });
    return;
  }
  protocol::Lookup lookup;
  for (const wire::Mention& mention : mentions) add_callers(lookup, mention.callers);
  lookup_.emplace(job_.loop, std::move(lookup), time_for_lines,
                  [this, aborted, mentions](const Result<protocol::Found>& found) {
                    send(aborted, mentions, found ? *found : protocol::Found{});
                    end_lookup();
                  });
}

void FailureLines::send(protocol::RankAborted aborted, const std::vector<wire::Mention>& mentions,
                        const protocol::Found& found) const {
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
  job_.send(std::move(message));
}

void FailureLines::report_crash(const protocol::RankId& rank, pid_t process, pid_t thread, Callback release) {
  if (stopped_) return release();
  held_.push_back(std::move(release));
  if (lookup_) return;
  protocol::Lookup lookup;
  lookup.add_pids(static_cast<std::uint32_t>(process));
  lookup.set_crashed_thread(static_cast<std::uint32_t>(thread));
  lookup_.emplace(job_.loop, std::move(lookup), time_for_lines, [this, rank](const Result<protocol::Found>& found) {
    protocol::ToLead message;
    *message.mutable_crashed()->mutable_rank() = rank;
    protocol::ThreadStack& stack = *message.mutable_crashed()->mutable_stack();
    if (!found) stack.set_failure(found.error().message());
    if (found && found->processes_size() > 0) stack = found->processes(0).threads(0);
    job_.send(std::move(message));
    end_lookup();
  });
}

void FailureLines::stop() {
  stopped_ = true;
  end_lookup();
}

void FailureLines::end_lookup() {
  lookup_.reset();
  for (const Callback& go_on : std::exchange(held_, {})) go_on();
}

}  // namespace mpid
