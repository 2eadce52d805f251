#include <algorithm>
#include <random>

#include "mpid/placement/alone.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/placement/nodes.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

using Counts = std::vector<std::uint32_t>;
using Bindings = std::vector<CpuList>;

// Two NUMA nodes of two cores, with two threads each.
CoreLedger four_cores() { return CoreLedger{{{{0, 4}, 0}, {{1, 5}, 0}, {{2, 6}, 1}, {{3, 7}, 1}}}; }

TEST_CASE("a job is bound only if it fills the free cores or states its cores per rank") {
  const CoreLedger ledger = four_cores();
  CHECK(ledger.choose({.ranks = 4}).cpus_of_rank == Bindings{{0, 4}, {1, 5}, {2, 6}, {3, 7}});
  CHECK(ledger.choose({.ranks = 3}).cpus_of_rank.empty());
  CHECK(ledger.choose({.ranks = 1, .cores_per_rank = 2}).cpus_of_rank == Bindings{{0, 1, 4, 5}});
  CHECK(ledger.choose({.ranks = 4, .binding = Binding::none}).cpus_of_rank.empty());
  CHECK_FALSE(ledger.choose({.ranks = 4}).crowded);
}

TEST_CASE("more ranks than cores run crowded, and unbound unless the user insists") {
  const CoreLedger ledger = four_cores();
  CHECK(ledger.choose({.ranks = 5}).crowded);
  CHECK(ledger.choose({.ranks = 5}).cpus_of_rank.empty());
  CHECK(ledger.choose({.ranks = 5, .binding = Binding::core}).cpus_of_rank.back() == CpuList{0, 4});
  CHECK(ledger.choose({.ranks = 1, .cores_per_rank = 9}).cpus_of_rank == Bindings{{0, 1, 2, 3, 4, 5, 6, 7}});
}

TEST_CASE("numa binding gives a rank all the cores near its own") {
  CHECK(four_cores().choose({.ranks = 2, .cores_per_rank = 2, .binding = Binding::numa}).cpus_of_rank ==
        Bindings{{0, 1, 4, 5}, {2, 3, 6, 7}});
}

TEST_CASE("a later job gets the cores that an earlier one left, and those again once it has gone") {
  CoreLedger ledger = four_cores();
  const CoreGrant first = ledger.choose({.ranks = 3, .binding = Binding::core});
  ledger.add(first.share);
  CHECK(ledger.choose({.ranks = 1}).cpus_of_rank == Bindings{{3, 7}});
  ledger.remove(first.share);
  CHECK(ledger.choose({.ranks = 1, .binding = Binding::core}).cpus_of_rank == Bindings{{0, 4}});
}

TEST_CASE("other jobs are kept off dedicated cores, bound or not") {
  CoreLedger ledger = four_cores();
  ledger.add(ledger.choose({.ranks = 3, .dedicated = true}).share);
  CHECK(ledger.choose({.ranks = 2}).cpus_of_rank == Bindings{{3, 7}, {3, 7}});
  CHECK(ledger.choose({.ranks = 1, .binding = Binding::numa}).cpus_of_rank == Bindings{{3, 7}});
  CHECK_FALSE(ledger.has_room({.ranks = 2, .dedicated = true}));
  ledger.add(ledger.choose({.ranks = 1, .dedicated = true}).share);
  CHECK_FALSE(ledger.has_room({.ranks = 1}));
}

TEST_CASE("a confined job gets only its own CPUs") {
  CoreLedger ledger = four_cores();
  CHECK(ledger.choose({.ranks = 2, .cpus = {1, 2, 6}}).cpus_of_rank == Bindings{{1}, {2, 6}});
  CHECK(ledger.choose({.ranks = 3, .cpus = {1, 2, 6}}).cpus_of_rank == Bindings(3, {1, 2, 6}));
  CHECK(ledger.choose({.ranks = 3, .cpus = {1, 2, 6}}).crowded);
  CHECK(ledger.choose({.ranks = 1, .binding = Binding::core, .cpus = {9}}).cpus_of_rank.empty());
  ledger.add(ledger.choose({.ranks = 1, .dedicated = true, .cpus = {3}}).share);
  CHECK_FALSE(ledger.has_room({.ranks = 1, .cpus = {3, 7}}));
  CHECK_FALSE(ledger.has_room({.ranks = 2, .dedicated = true, .cpus = {2, 3}}));
}

TEST_CASE("the jobs inside a dedicated one share its cores, and those inside another keep off them") {
  CoreLedger ledger = four_cores();
  const CoreShare share = ledger.choose({.ranks = 2, .dedicated = true}).share;
  ledger.add(share);
  CHECK(ledger.inside(share).choose({.ranks = 2}).cpus_of_rank == Bindings{{0, 4}, {1, 5}});
  CHECK(ledger.inside(share).choose({.ranks = 1}).cpus_of_rank == Bindings{{0, 1, 4, 5}});
  CHECK(ledger.inside({}).choose({.ranks = 1}).cpus_of_rank == Bindings{{2, 3, 6, 7}});
}

TEST_CASE("launchers without a daemon bind inside the allowed CPUs") {
  const CpuList allowed = allowed_cpus();
  const DaemonlessGrant choice = must(choose_cores_alone({.ranks = 3, .binding = Binding::core}));
  REQUIRE(choice.grant.cpus_of_rank.size() == 3);
  for (const CpuList& cpus : choice.grant.cpus_of_rank) {
    CHECK((!cpus.empty() && std::includes(allowed.begin(), allowed.end(), cpus.begin(), cpus.end())));
  }
}

TEST_CASE("when all nodes are full, the excess goes to the least used") {
  CHECK(must(place_ranks({.ranks = 1}, {{"a", 2, 5}, {"b", 2, 2}, {"c", 2, 3}})) == Counts{0, 1, 0});
  CHECK(must(place_ranks({.ranks = 5}, {{"a", 2, 5}, {"b", 2, 2}, {"c", 2, 3}})) == Counts{1, 2, 2});
}

TEST_CASE("every rank gets one node with slots, whatever the request") {
  std::mt19937 random{3};
  const auto up_to = [&](std::uint32_t most) { return static_cast<std::uint32_t>(random() % (most + 1)); };
  for (int round = 0; round < 2000; ++round) {
    const Spread spread{1 + up_to(60), 0, up_to(3), up_to(1) == 1, up_to(1) == 1};
    std::vector<NodeOffer> offers{{"first", 1 + up_to(7), up_to(9)}};
    for (std::uint32_t more = up_to(5); more > 0; --more) offers.push_back({"other", up_to(8), up_to(9)});
    const Counts counts = must(place_ranks(spread, offers));
    const Counts nodes = node_of_each_rank(counts, spread.cyclic);
    REQUIRE(nodes.size() == spread.ranks);
    for (std::uint32_t node = 0; node < offers.size(); ++node) {
      REQUIRE(std::count(nodes.begin(), nodes.end(), node) == (offers[node].slots == 0 ? 0 : counts[node]));
    }
  }
}

}  // namespace
}  // namespace mpid
