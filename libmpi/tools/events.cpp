#include "libmpi/tools/events.hpp"

#include <algorithm>
#include <chrono>

#include "libmpi/support/engine_lock.hpp"
#include "libmpi/tools/state.hpp"

namespace mpid::tools {
namespace {

constexpr std::array communicator_elements = {"rank", "size", "remote_size"};

constexpr std::array<EventType, 1> types = {{
    {"communicator_created", "The program has made a communicator. The remote size is 0 unless it has two groups.",
     communicator_elements},
}};

struct Recipient {
  std::shared_ptr<EventListener> listener;
  EventCallbacks callbacks;  // as they were when the event happened
};

std::vector<Recipient> recipients_of(const EventType& type) {
  const std::scoped_lock lock{state().mutex};
  std::vector<Recipient> recipients;
  for (const std::shared_ptr<EventListener>& listener : state().listeners) {
    if (&listener->type == &type) recipients.push_back({listener, listener->callbacks});
  }
  return recipients;
}

void deliver(const Event& event, const EventCallbacks& callbacks, CallbackSafety needed) {
  for (const EventCallbacks::Callback& callback : std::span{callbacks.by_safety}.subspan(static_cast<int>(needed))) {
    if (!callback) continue;
    callback(event, needed);
    return;
  }
  if (callbacks.on_dropped) callbacks.on_dropped(needed, callbacks.user_data);
}

}  // namespace

std::span<const EventType> event_types() { return types; }
const EventType& communicator_created() { return types[0]; }

std::int64_t event_clock_ns() {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

void raise_event(const EventType& type, std::span<const int> data) {
  std::vector<Recipient> recipients = recipients_of(type);
  if (recipients.empty()) return;
  const Event event{.type = &type, .time_ns = event_clock_ns(), .data = data};
  const CallbackSafety needed = engine_lock.is_shared() ? CallbackSafety::threads : CallbackSafety::none;
  const Unlocked unlocked;
  for (const Recipient& one : recipients) deliver(event, one.callbacks, needed);
  recipients.clear();  // may destroy a listener, whose on_free must run unlocked too
}

}  // namespace mpid::tools
