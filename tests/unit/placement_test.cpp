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
CoreLedger four_cores() {
  return CoreLedger{{{{0, 4}, {0, 0, 0}}, {{1, 5}, {0, 0, 0}}, {{2, 6}, {0, 0, 1}}, {{3, 7}, {0, 0, 1}}}};
}

protocol::Pinning by_numa(Level bound_to) {
  protocol::Pinning pinning;
  pinning.mutable_map_by()->set_level(protocol::Domain::NUMA);
  pinning.mutable_bind_to()->set_level(bound_to);
  return pinning;
}

Counts count_ranks(const Spread& spread, const std::vector<NodeOffer>& offers) {
  Counts counts(offers.size());
  for (const std::uint32_t node : must(place_ranks(spread, offers))) ++counts[node];
  return counts;
}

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

TEST_CASE("mapped jobs that share a node take different cores, and the whole of a wider domain") {
  CoreLedger ledger = four_cores();
  const CoreRequest request{.ranks = 2, .pinning = by_numa(protocol::Domain::CORE)};
  const CoreGrant first = ledger.choose(request);
  CHECK(first.cpus_of_rank == Bindings{{0, 4}, {2, 6}});
  ledger.add(first.share);
  CHECK(ledger.choose(request).cpus_of_rank == Bindings{{1, 5}, {3, 7}});
  CHECK(ledger.choose({.ranks = 2, .pinning = by_numa(protocol::Domain::NUMA)}).cpus_of_rank ==
        Bindings{{0, 1, 4, 5}, {2, 3, 6, 7}});
}

TEST_CASE("a dedicated job owns the cores that it is mapped to, and is bound to no others") {
  CoreLedger ledger = four_cores();
  const CoreGrant grant = ledger.choose({.ranks = 2, .dedicated = true, .pinning = by_numa(protocol::Domain::NUMA)});
  CHECK(grant.cpus_of_rank == Bindings{{0, 4}, {2, 6}});
  ledger.add(grant.share);

  CoreRequest listed{.ranks = 1};
  listed.pinning.add_lists()->add_groups()->add_numbers(2);
  must(ledger.find_named_cpus(listed, "n1"));
  CHECK_FALSE(ledger.has_room(listed));
  ledger.remove(grant.share);
  CHECK(ledger.choose(listed).cpus_of_rank == Bindings{{2, 6}});
}

TEST_CASE("launchers without a daemon bind inside the allowed CPUs") {
  const CpuList allowed = allowed_cpus();
  const DaemonlessGrant choice = must(choose_cores_alone({.ranks = 3, .binding = Binding::core}, "n1"));
  REQUIRE(choice.grant.cpus_of_rank.size() == 3);
  for (const CpuList& cpus : choice.grant.cpus_of_rank) {
    CHECK((!cpus.empty() && std::includes(allowed.begin(), allowed.end(), cpus.begin(), cpus.end())));
  }
}

TEST_CASE("when all nodes are full, the excess goes to the least used") {
  CHECK(count_ranks({.ranks = 1}, {{"a", 2, 5}, {"b", 2, 2}, {"c", 2, 3}}) == Counts{0, 1, 0});
  CHECK(count_ranks({.ranks = 5}, {{"a", 2, 5}, {"b", 2, 2}, {"c", 2, 3}}) == Counts{1, 2, 2});
}

TEST_CASE("every rank gets one node with slots, whatever the request") {
  std::mt19937 random{3};
  const auto up_to = [&](std::uint32_t most) { return static_cast<std::uint32_t>(random() % (most + 1)); };
  for (int round = 0; round < 2000; ++round) {
    const Spread spread{.ranks = 1 + up_to(60),
                        .cores_per_rank = up_to(3),
                        .mapping = static_cast<protocol::Dealing>(up_to(2)),
                        .ranking = static_cast<protocol::Dealing>(up_to(2)),
                        .hosts_named = up_to(1) == 1};
    std::vector<NodeOffer> offers{{"first", 1 + up_to(7), up_to(9)}};
    for (std::uint32_t more = up_to(5); more > 0; --more) offers.push_back({"other", up_to(8), up_to(9)});
    const Counts nodes = must(round % 2 == 0 ? place_ranks(spread, offers) : place_in_order(spread, offers));
    REQUIRE(nodes.size() == spread.ranks);
    for (const std::uint32_t node : nodes) REQUIRE(offers[node].slots > 0);
  }
}

}  // namespace
}  // namespace mpid
