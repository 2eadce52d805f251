#include "libmpi/transport/shm/shm_network.hpp"

#include <sys/mman.h>

#include <deque>
#include <vector>

#include "tests/unit/catch.hpp"

namespace mpid::transport {
namespace {

constexpr std::uint32_t ranks = Area::pair_ring_count + 4;

// Keeps the number that each frame from one rank has as its payload.
struct Numbers final : FrameSink {
  void on_header(const FrameHeader& /*header*/) override { land_in(bytes_of(arriving), 0); }
  void on_payload_end() override { arrived.push_back(arriving); }

  std::uint32_t arriving = 0;
  std::vector<std::uint32_t> arrived;
};

Numbers numbers[ranks];

// One rank's side of a segment, all within this process.
struct Rank {
  Rank(const Fd& memory, std::uint32_t rank)
      : segment(must(Segment::map(memory, {.rank = rank, .node_of_rank = std::vector<std::uint32_t>(ranks)}))) {}

  Segment segment;
  SocketSet sockets;
  Bell bell{segment, sockets};
  ShmNetwork network{segment, bell, [](ProcessIndex from) -> FrameSink& { return numbers[from]; }, {}};
  Channel& to_first = network.connect(0);
};

}  // namespace

TEST_CASE("frames keep their order when writers move to rings of their own, and when no ring is left") {
  const Fd memory{::memfd_create("segment", MFD_CLOEXEC)};
  REQUIRE(::ftruncate(memory.get(), segment_bytes(ranks)) == 0);
  REQUIRE(::write(memory.get(), &board_version, sizeof board_version) == sizeof board_version);
  std::deque<Rank> all;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) all.emplace_back(memory, rank);

  std::vector<std::uint32_t> sent;
  for (std::uint32_t number = 0; number < 3 * Ring::cell_count; ++number) {
    for (std::uint32_t rank = 1; rank < ranks; ++rank) {
      OutgoingFrame frame{{.wide = {sizeof number}, .kind = FrameKind::eager}, bytes_of(number)};
      while (!all[rank].to_first.write(frame)) REQUIRE(all[0].network.poll());
    }
    sent.push_back(number);
  }
  while (all[0].network.poll()) {
  }
  CHECK(all[0].segment.area(0).pair_rings_taken == ranks - 1);
  for (std::uint32_t rank = 1; rank < ranks; ++rank) CHECK(numbers[rank].arrived == sent);
}

}  // namespace mpid::transport
