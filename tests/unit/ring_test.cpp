#include "libmpi/transport/shm/ring.hpp"

#include <cstring>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "tests/unit/catch.hpp"

namespace mpid::transport {
namespace {

std::byte filling(std::uint32_t writer, std::uint32_t number) { return static_cast<std::byte>(writer * 31 + number); }

RingWriter shared_writer(Ring& ring, std::atomic<std::uint64_t>& claim) {
  return {ring, {&claim, 1}, Ring::max_bulk_bytes};
}

bool write_piece(RingWriter& ring, std::uint16_t writer, std::uint32_t number, std::uint32_t bytes) {
  const std::optional<Ring::Slot> slot = ring.reserve(bytes);
  if (!slot) return false;
  std::fill_n(slot->payload, bytes, filling(writer, number));
  if (bytes > Cell::inline_bytes) slot->cell->set_bulk_end(slot->end.bulk);
  slot->cell->writer = writer;
  slot->cell->narrow[0] = number;
  slot->cell->wide[0] = bytes;
  slot->cell->stamp.store(slot->stamp, std::memory_order_release);
  return true;
}

// Returns whether the piece is whole, and the next of its writer.
bool read_piece(RingReader& ring, const Cell& cell, std::vector<std::uint32_t>& expected) {
  if (ring.has_lost_track()) ring.find_track(cell, static_cast<std::uint32_t>(cell.wide[0]));
  const Ring::Slot slot = ring.next_slot(static_cast<std::uint32_t>(cell.wide[0]));
  const auto intact = std::count(slot.payload, slot.payload + cell.wide[0], filling(cell.writer, cell.narrow[0]));
  const bool right = cell.narrow[0] == expected[cell.writer]++ && static_cast<std::uint64_t>(intact) == cell.wide[0];
  ring.consume(slot);
  return right;
}

}  // namespace

TEST_CASE("a full ring refuses a piece, and has room for the largest once it is read") {
  const bool shared = GENERATE(false, true);
  const std::uint32_t bytes = GENERATE(0, 33, 5000, 16384);
  const auto ring = std::make_unique<Ring>();
  std::atomic<std::uint64_t> claim = 0;
  RingWriter writer = shared ? shared_writer(*ring, claim) : RingWriter{*ring};
  RingReader reader{*ring};
  std::vector<std::uint32_t> expected(1);
  std::uint32_t written = 0;
  for (int lap = 0; lap < 5; ++lap) {
    while (write_piece(writer, 0, written, bytes)) ++written;
    while (const Cell* cell = reader.next_cell()) REQUIRE(read_piece(reader, *cell, expected));
    REQUIRE(expected[0] == written);
    REQUIRE(write_piece(writer, 0, written++, 16384));
  }
}

TEST_CASE("a reader that skips the cells of dead writers finds the pieces after them, lap after lap") {
  const auto ring = std::make_unique<Ring>();
  std::atomic<std::uint64_t> claim = 0;
  RingWriter writer = shared_writer(*ring, claim);
  RingReader reader{*ring};
  std::vector<std::uint32_t> expected(1);
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  const auto any_size = [&] { return static_cast<std::uint32_t>(random() % (random() % 2 == 0 ? 4097 : 60)); };
  for (std::uint32_t written = 0; written < 4 * Ring::cell_count;) {
    REQUIRE(writer.reserve(any_size()));
    for (auto pieces = random() % 4; pieces > 0; --pieces) REQUIRE(write_piece(writer, 0, written++, any_size()));
    REQUIRE(reader.next_cell() == nullptr);
    reader.skip_cell();
    while (const Cell* cell = reader.next_cell()) REQUIRE(read_piece(reader, *cell, expected));
    if (reader.has_lost_track()) reader.find_track_if_empty();
    REQUIRE(expected[0] == written);
  }
}

TEST_CASE("the pieces of several writers arrive whole, each writer's in order") {
  constexpr std::uint16_t writers = 4;
  constexpr std::uint32_t pieces = 5000;
  const auto ring = std::make_unique<Ring>();
  std::vector<std::jthread> threads;
  for (std::uint16_t id = 0; id < writers; ++id) {
    threads.emplace_back([&ring, id] {
      std::mt19937 random{id};
      std::atomic<std::uint64_t> claim = 0;
      RingWriter writer = shared_writer(*ring, claim);
      for (std::uint32_t number = 0; number < pieces; ++number) {
        const auto bytes = static_cast<std::uint32_t>(random() % (random() % 8 == 0 ? 16385 : 100));
        while (!write_piece(writer, id, number, bytes)) std::this_thread::yield();
      }
    });
  }
  RingReader reader{*ring};
  std::vector<std::uint32_t> expected(writers);
  std::uint32_t wrong = 0;
  for (std::uint32_t read = 0; read < writers * pieces; ++read) {
    while (reader.next_cell() == nullptr) std::this_thread::yield();
    wrong += read_piece(reader, *reader.next_cell(), expected) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace mpid::transport
