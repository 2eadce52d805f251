#include "libmpi/transport/shm/shm_network.hpp"

#include <sys/mman.h>

#include <deque>
#include <random>
#include <vector>

#include "libmpi/support/tuning.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/numbered_frames.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint32_t ranks = Area::pair_ring_count + 4;
constexpr std::uint32_t all_rings = (1U << Area::pair_ring_count) - 1;

NumberedSink* sinks;  // of the rank that polls

// One rank's side of a segment, all within this process.
struct Rank {
  Rank(const Fd& memory, std::uint32_t rank)
      : segment(must(Segment::map(memory, {.rank = rank, .node_of_rank = std::vector<std::uint32_t>(ranks)}))) {
    for (std::uint32_t other = 0; other < ranks; ++other) to.emplace_back(network.connect(other));
  }

  bool poll() {
    sinks = from;
    return network.poll();
  }

  Segment segment;
  SocketSet sockets;
  Bell bell{segment, sockets};
  ShmNetwork network{segment, bell, [](ProcessIndex other) -> FrameSink& { return sinks[other]; }, {}};
  std::deque<NumberedSource> to;
  NumberedSink from[ranks];
};

struct Node {
  Node() {
    REQUIRE(::ftruncate(memory.get(), segment_bytes(ranks)) == 0);
    REQUIRE(::write(memory.get(), &board_version, sizeof board_version) == sizeof board_version);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) all.emplace_back(memory, rank);
    tuning.shm.idle_ring_ns = 0;
  }
  Node(const Node&) = delete;
  ~Node() { tuning = saved; }

  void settle() {
    for (bool moved = true; std::exchange(moved, false);) {
      for (Rank& rank : all) {
        for (NumberedSource& source : rank.to) moved |= !source.flush();
        moved |= rank.poll();
      }
    }
  }

  void send_to_first(std::uint32_t first_rank, std::uint32_t end_rank, std::uint32_t frames) {
    for (std::uint32_t frame = 0; frame < frames; ++frame) {
      for (std::uint32_t rank = first_rank; rank < end_rank; ++rank) all[rank].to[0].send(8);
      settle();
    }
  }

  void check_arrivals() {
    settle();
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      for (std::uint32_t other = 0; other < ranks; ++other)
        REQUIRE(all[rank].to[other].sent == all[other].from[rank].arrived);
    }
  }

  Tuning saved = tuning;
  Fd memory{::memfd_create("segment", MFD_CLOEXEC)};
  std::deque<Rank> all;
};

}  // namespace

TEST_CASE("the rings of idle writers go to those that are busy now") {
  Node node;
  const Area& area = node.all[0].segment.area(0);
  const auto cells_in_inbox = [&] { return area.inbox.reserved.load().cells; };
  node.send_to_first(1, 1 + Area::pair_ring_count, 100);
  CHECK(area.pair_rings_taken == all_rings);

  node.send_to_first(1 + Area::pair_ring_count, ranks, 1000);
  const std::uint32_t before = cells_in_inbox();
  node.send_to_first(1 + Area::pair_ring_count, ranks, 100);
  CHECK(cells_in_inbox() == before);
  node.check_arrivals();
}

TEST_CASE("frames keep their order while rings change hands") {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    INFO("seed " << seed);
    Node node;
    std::mt19937 random{seed};
    tuning.shm.pieces_before_pair_ring = random() % 3;
    tuning.shm.pieces_before_next_try = random() % 3;
    for (int step = 0; step < 20000; ++step) {
      // The first and the last rank talk to all, so that both turns of a reply cell are used.
      std::uint32_t pair[] = {random() % 2 == 0 ? 0 : ranks - 1, static_cast<std::uint32_t>(random() % ranks)};
      if (random() % 2 == 0) std::swap(pair[0], pair[1]);
      if (pair[0] != pair[1] && random() % 3 == 0)
        node.all[pair[0]].to[pair[1]].send(random() % 50 == 0 ? random() % 100'000 : random() % 40);
      node.all[pair[0]].poll();
    }
    node.check_arrivals();
  }
}

}  // namespace mpid::transport
