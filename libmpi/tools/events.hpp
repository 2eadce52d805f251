// Events that tools can listen for. Their time is that of the node's monotonic clock, in nanoseconds.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace mpid::tools {

// The data of every event are integers.
struct EventType {
  const char* name;
  const char* help;
  std::span<const char* const> elements;
};

std::span<const EventType> event_types();
const EventType& communicator_created();

struct Event {
  const EventType* type = nullptr;
  std::int64_t time_ns = 0;
  std::span<const int> data;
};

std::int64_t event_clock_ns();

// MPI_T's callback safety levels, from the weakest to the strongest.
enum class CallbackSafety : std::uint8_t { none, restricted_calls, threads, signals };

struct EventCallbacks {
  using Callback = std::function<void(const Event& event, CallbackSafety needed)>;

  std::array<Callback, 4> by_safety;
  std::function<void(CallbackSafety needed, void* user_data)> on_dropped;  // called if no callback is safe enough
  void* user_data = nullptr;                                               // of the latest callback
};

// An event registration. It is destroyed once the tool has freed it and none of its callbacks is running. Callbacks run
// with no lock held.
struct EventListener {
  explicit EventListener(const EventType& type) : type(type) {}
  EventListener(const EventListener&) = delete;
  ~EventListener() {
    if (on_free) on_free();
  }

  const EventType& type;
  EventCallbacks callbacks;
  std::function<void()> on_free;
};

void raise_event(const EventType& type, std::span<const int> data);

}  // namespace mpid::tools
