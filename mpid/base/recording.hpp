// What a rank of a watched job writes down about its calls.
//
// It lies in a memfd of the supervisor, who reads it once the rank has ended, in whatever way. All zeros is a valid
// first state, and only pages that are touched take memory. No table grows past its size here, and in a large world the
// rank uses only a share of that. Times are those of the node's monotonic clock.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace mpid::recording {

inline constexpr std::uint32_t version = 1;

using SiteIndex = std::uint32_t;

struct Process {
  std::uint64_t world = 0;  // 0: unknown
  std::uint64_t rank = 0;
};

struct Summary {
  std::uint32_t version;
  bool is_finalized;
  bool is_in_call;  // since `latest_ns`, at `open_site`
  bool trace_is_cut;
  SiteIndex open_site;
  Process open_partner;
  std::int64_t began_ns;
  std::int64_t latest_ns;               // when a call has last begun or ended
  std::array<std::uint64_t, 48> sizes;  // calls that have moved data, by the bit width of their bytes
};

// One MPI function at one place in the program. The first site stands for all that find no room.
struct Site {
  std::uint32_t function;  // these three are offsets into the text
  std::uint32_t file;      // the last two and the address are a wire::CodeAddress
  std::uint32_t name;
  std::uint32_t unfreed_handles;  // that were made here
  std::uint64_t address;
  std::uint64_t calls;
  std::uint64_t ns;
  std::uint64_t waited_ns;
  std::uint64_t bytes;
};

struct Wait {
  SiteIndex site;
  Process partner;
  std::uint64_t ns;
};

// Messages that were sent to a process, and accesses to its windows.
struct Traffic {
  Process partner;
  std::uint32_t transport;  // a TransportKind
  std::uint64_t messages;
  std::uint64_t bytes;
};

// A sample of the blocking collectives. All members prefer the same calls, so their samples can be joined.
struct Arrival {
  std::uint64_t call;  // the same in all members; 0 in an unused row
  SiteIndex site;
  std::uint32_t members;
  std::int64_t at_ns;
  std::int64_t took_ns;
};

// The messages of a call come before it, and have no times of their own.
struct Event {
  enum class Kind : std::uint8_t { call, send, receipt };
  Kind kind;
  std::uint16_t thread;  // counts those that have called MPI
  SiteIndex site;
  std::int64_t at_ns;
  std::int64_t took_ns;
  std::uint64_t bytes;
  std::uint64_t value;  // of a call: how many fruitless tests it stands for. Of a message: a hash of its envelope
};

template <class Row, std::size_t max_rows>
struct Table {
  static constexpr std::size_t capacity = max_rows;

  std::span<const Row> used() const { return {rows.data(), std::min<std::size_t>(size, max_rows)}; }

  std::uint64_t size;
  std::array<Row, max_rows> rows;
};

struct Recording {
  std::string_view text_at(std::uint32_t offset) const {
    const std::span<const char> all = text.used();
    const std::string_view rest =
        std::string_view{all.data(), all.size()}.substr(std::min<std::size_t>(offset, all.size()));
    return rest.substr(0, rest.find('\0'));
  }

  Summary summary;
  Table<Site, 4096> sites;
  Table<char, 256 << 10> text;
  Table<Wait, 16384> waits;
  Table<Traffic, 4096> traffic;
  Table<Arrival, 65536> arrivals;
  Table<Event, 500'000> events;
};

inline constexpr std::size_t area_bytes = 24 << 20;
static_assert(sizeof(Recording) <= area_bytes);

}  // namespace mpid::recording
