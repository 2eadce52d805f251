// The latest frames and changes of state in this process, for `mpictl inspect --events` and for failed assertions.
//
// Recording takes a few stores: the text is made only when somebody asks for it. The engine lock guards the ring.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace mpid::inline support {

// Its line is `heading`, and then `details` if there are any. Both are string constants in fmt's syntax.
struct alignas(64) Event {
  const char* heading = nullptr;  // such as "sent to rank {}"
  std::int64_t subject = 0;       // its argument
  const char* details = nullptr;  // such as "accept {} bytes of offer {}"
  std::array<std::int64_t, 5> values{};
};

class EventRing {
 public:
  static constexpr std::uint64_t capacity = 64;

  void record(const char* heading, std::int64_t subject, const char* details = nullptr, auto... values) {
    static_assert(sizeof...(values) <= Event{}.values.size());
    Event& event = events_[count_++ % capacity];
    event.heading = heading;
    event.subject = subject;
    event.details = details;
    [[maybe_unused]] std::int64_t* next = event.values.data();
    ((*next++ = static_cast<std::int64_t>(values)), ...);
  }
  std::vector<std::string> lines() const;  // the oldest first, each after its number

 private:
  std::uint64_t count_ = 0;
  std::array<Event, capacity> events_{};
};

inline constinit EventRing event_ring;

}  // namespace mpid::inline support
