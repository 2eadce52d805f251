#include "libmpi/p2p/matcher.hpp"

#include <numeric>

#include "tests/unit/catch.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid::p2p {

TEST_CASE("messages and receives keep their order while the matcher's tables grow") {
  constexpr int count = 20'000;
  constexpr int tags = 1000;
  const bool receives_come_first = GENERATE(false, true);
  const int source = GENERATE(0, any_source);
  const auto pair = std::make_unique<TestPair>(sizeof(int), std::uint64_t{1} << 30);
  std::vector<int> received(count, -1);
  std::deque<Receive> receives(count);
  const auto receive_from = [&](int first, int end) {
    for (int at = first; at < end; ++at)
      pair->second.receive(receives[at], bytes_of(received[at]), {0, source, at % tags});
  };

  const int early = receives_come_first ? count : 1;  // one with a wildcard makes the matcher index the messages for it
  for (int number = 0; number < count; ++number) {
    if (number == 1) receive_from(0, early);
    if (!pair->first.peer.try_send(bytes_of(number), {.tag = number % tags})) FAIL("no credit");
    pair->settle();
  }
  receive_from(early, count);

  std::vector<int> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((received == expected));
}

}  // namespace mpid::p2p
