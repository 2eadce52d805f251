// How the lead decides an agreement that a loss has interrupted, whatever the order of proposals and deaths.
#include "mpid/supervisor/lead/worlds/arbiter.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "mpid/base/wire_codec.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

// Three ranks on one node.
class Job final : public JobNodes {
 public:
  Job() {
    world_.id = 70;
    world_.node_of_rank = {0, 0, 0};
  }

  std::uint32_t size() const override { return 1; }
  std::uint32_t own() const override { return 0; }
  const std::string& name(std::uint32_t /*node*/) const override { return name_; }
  void send_to_run(std::uint32_t /*first*/, std::uint32_t /*last*/, protocol::ToNode message) override {
    interruptions += message.has_interruption() ? 1 : 0;
    if (!message.has_decision()) return;
    const auto decision = wire::decode_fields<wire::Decision>(message.decision().text());
    REQUIRE(decisions.emplace(message.decision().rank().rank(), *decision).second);
  }

  void lose(std::uint32_t rank) { arbiter.announce_loss(world_, {rank}); }
  void propose(std::uint32_t rank, std::uint64_t bits, bool has_all_bits = false) {
    protocol::RankText message;
    message.mutable_rank()->set_rank(rank);
    message.set_text(wire::encode_fields(wire::Proposal{9, {{world_.id, 0, 3}}, bits, has_all_bits, rank}));
    arbiter.take_proposal(world_, message);
  }

  Arbiter arbiter{*this};
  std::map<std::uint32_t, wire::Decision> decisions;  // by rank
  int interruptions = 0;

 private:
  std::string name_ = "n0";
  World world_;
};

}  // namespace

TEST_CASE("an agreement is decided once every member has proposed or is lost, in any order") {
  std::array<std::uint32_t, 3> order{0, 1, 2};
  do {
    Job job;
    for (const std::uint32_t rank : order) {
      CHECK(job.decisions.empty());
      rank == 0 ? job.lose(0) : job.propose(rank, 4 | rank);
    }
    REQUIRE(job.decisions.size() == 2);
    for (const auto& [rank, decision] : job.decisions) {
      CHECK(decision.bits == 4);
      CHECK(decision.last_loss == 1);
      CHECK(decision.acknowledged == 1);
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a result that some member may have returned is decided at once, names no loss, and stays") {
  Job job;
  job.lose(0);
  job.propose(1, 6, true);
  REQUIRE(job.decisions.size() == 1);
  job.propose(2, 3);
  REQUIRE(job.decisions.size() == 2);
  for (const auto& [rank, decision] : job.decisions) {
    CHECK(decision.bits == 6);
    CHECK(decision.last_loss == 0);
  }
}

TEST_CASE("a revocation that many ranks announce is passed on once") {
  Job job;
  for (const char* text : {"a", "b", "a", "a"}) job.arbiter.pass_on(text);
  CHECK(job.interruptions == 2);
}

}  // namespace mpid
