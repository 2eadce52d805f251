// Random collectives give what a naive model says, in every form, on random communicators, with sizes on both sides of
// each change of algorithm. Several are under way at a time. Usage: random_collectives [SEED [ROUNDS]]
//
// ranks: 1 2 3 4 5 6 7 8 9
#include <algorithm>
#include <cstdint>
#include <list>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "check.h"
#include "item_arrays.hpp"

namespace {

// All ranks draw the same numbers from this one.
std::mt19937 shared_dice;
int roll(int sides) { return static_cast<int>(shared_dice() % sides); }

enum class Form : std::uint8_t { blocking, nonblocking, persistent };
enum class Pattern : std::uint8_t { gather, scatter, allgather, alltoall, neighbor_allgather, neighbor_alltoall };
enum class Sizes : std::uint8_t { alike, varying, mixed };
enum class Reduction : std::uint8_t { reduce, allreduce, reduce_scatter, reduce_scatter_block, scan, exscan };

// The edge of a neighbourhood: both of its ends know it by its key.
struct Edge {
  int from;
  int key;
};

struct Arena {
  MPI_Comm comm = MPI_COMM_NULL;
  bool inter = false;
  int side = 0;  // of an inter-communicator
  int rank = 0;
  int size = 0;
  int peers = 0;
  bool has_topology = false;
  std::vector<Edge> incoming;
  std::vector<Edge> outgoing;

  int name() const { return (side * 100) + rank; }
  int name_of_peer(int peer) const { return inter ? ((1 - side) * 100) + peer : peer; }
};

// One collective, from its start until it is checked.
struct Trial {
  std::string what;
  Form form{};
  MPI_Request request = MPI_REQUEST_NULL;
  ItemArray sent;
  ItemArray received;
  ItemArray expected;
  std::size_t defined_items = SIZE_MAX;  // of `received`
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define IN_FORM(name, nonblocking_name, suffix, ...)                              \
  CHECK_SUCCESS(trial.form == Form::blocking ? MPI_##name##suffix(__VA_ARGS__)    \
                : trial.form == Form::nonblocking                                 \
                    ? MPI_##nonblocking_name##suffix(__VA_ARGS__, &trial.request) \
                    : MPI_##name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &trial.request))
#define COLLECTIVE(name, nonblocking_name, ...)                   \
  if constexpr (std::is_same_v<Number, int>) {                    \
    IN_FORM(name, nonblocking_name, , __VA_ARGS__, arena.comm);   \
  } else {                                                        \
    IN_FORM(name, nonblocking_name, _c, __VA_ARGS__, arena.comm); \
  }
// NOLINTEND(bugprone-macro-parentheses)

int random_items() {
  constexpr int limits[] = {1, 3, 3, 40, 40, 300, 1500, 5000, 24000};
  return roll(limits[roll(std::size(limits))] + 1);
}

// The root as this rank must give it, and as the ranks that face it know it.
struct Root {
  int argument;
  bool is_us;
  bool faces_us;
  int name;
};

Root random_root(const Arena& arena) {
  const int side = roll(2);
  const int number = roll(1000);
  if (!arena.inter) return {number % arena.size, number % arena.size == arena.rank, true, number % arena.size};
  if (side != arena.side) return {number % arena.peers, false, true, arena.name_of_peer(number % arena.peers)};
  const bool is_us = number % arena.size == arena.rank;
  return {is_us ? MPI_ROOT : MPI_PROC_NULL, is_us, false, arena.name()};
}

template <class Number>
void start_broadcast(Trial& trial, const Arena& arena, Spacing spacing) {
  const Root root = random_root(arena);
  const int items = random_items() * (1 + roll(3));
  trial.what = "broadcast of " + std::to_string(items);
  trial.received = trial.expected = ItemArray(spacing, items);
  if (root.is_us) trial.received.fill({0, items, root.name});
  if (root.is_us || root.faces_us) trial.expected.fill({0, items, root.name});
  COLLECTIVE(Bcast, Ibcast, trial.received.at(0), trial.received.count(items), trial.received.type(), root.argument)
}

// What a rank sends or receives, and the arguments that describe it.
template <class Number>
struct Blocks {
  using Displacement = std::conditional_t<std::is_same_v<Number, int>, int, MPI_Aint>;

  // Blocks of varying sizes lie backwards, with room between them.
  Blocks(std::vector<Block> list, Sizes sizes, Spacing spacing, ItemArray& array) : blocks(std::move(list)) {
    int end = 0;
    for (std::size_t place = 0; place < blocks.size(); ++place) {
      Block& block = blocks[sizes == Sizes::alike ? place : blocks.size() - 1 - place];
      block.first = end;
      end += block.items + (sizes == Sizes::alike ? 0 : 1);
    }
    array = ItemArray(spacing, end);
    for (const Block& block : blocks) {
      counts.push_back(array.count(block.items));
      displacements.push_back(sizes == Sizes::mixed ? array.byte_offset(block.first) : array.count(block.first));
    }
    wide_displacements.assign(displacements.begin(), displacements.end());
    types.assign(blocks.size(), array.type());
  }

  std::vector<Block> blocks;
  std::vector<Number> counts;
  std::vector<Displacement> displacements;
  std::vector<MPI_Aint> wide_displacements;
  std::vector<MPI_Datatype> types;
};

struct Movement {
  Pattern pattern;
  Sizes sizes;
  Root root;
  int items;
  bool in_place;
  std::uint32_t salt;

  Block block(int key) const {
    // In place, a pair of ranks must swap blocks of one size.
    const int size_key = pattern == Pattern::alltoall && in_place ? (key / 1000) + (key % 1000) : key;
    const std::uint32_t draw = scramble(size_key, salt);
    const int varying = draw % 4 == 0 ? 0 : static_cast<int>((draw / 4) % (items + 1));
    return {0, sizes == Sizes::alike ? items : varying, key};
  }

  std::vector<Block> blocks(const Arena& arena, bool sending) const {
    std::vector<Block> list;
    const auto for_peers = [&](const auto& key_of) {
      for (int peer = 0; peer < arena.peers; ++peer) list.push_back(block(key_of(arena.name_of_peer(peer))));
    };
    if (pattern == Pattern::alltoall) {
      for_peers([&](int peer) { return sending ? (arena.name() * 1000) + peer : (peer * 1000) + arena.name(); });
    } else if (pattern == Pattern::neighbor_alltoall || (pattern == Pattern::neighbor_allgather && !sending)) {
      for (const Edge& edge : sending ? arena.outgoing : arena.incoming) {
        list.push_back(block(pattern == Pattern::neighbor_alltoall ? edge.key : edge.from));
        list.back().arrives = edge.from != MPI_PROC_NULL;
      }
    } else if (sending == (pattern == Pattern::scatter)) {
      if (pattern == Pattern::allgather || root.is_us) for_peers([](int peer) { return peer; });
    } else if (pattern == Pattern::allgather || pattern == Pattern::neighbor_allgather || root.faces_us) {
      list.push_back(block(arena.name()));
    }
    return list;
  }
};

template <class Number>
void call_movement(Trial& trial, const Arena& arena, const Movement& movement, const Blocks<Number>& out,
                   const Blocks<Number>& in, void* from, void* to) {
  const auto one = [&](const Blocks<Number>& side, const ItemArray& array) {
    return side.counts.empty() ? static_cast<Number>(array.count(movement.items)) : side.counts[0];
  };
#define OUT from, one(out, trial.sent), trial.sent.type()
#define IN to, one(in, trial.received), trial.received.type()
#define OUT_V from, out.counts.data(), out.displacements.data(), trial.sent.type()
#define IN_V to, in.counts.data(), in.displacements.data(), trial.received.type()
  const int root = movement.root.argument;
  const auto is = [&](Pattern pattern, Sizes sizes) { return movement.pattern == pattern && movement.sizes == sizes; };
  if (is(Pattern::gather, Sizes::alike)) {
    COLLECTIVE(Gather, Igather, OUT, IN, root)
  }
  if (is(Pattern::gather, Sizes::varying)) {
    COLLECTIVE(Gatherv, Igatherv, OUT, IN_V, root)
  }
  if (is(Pattern::scatter, Sizes::alike)) {
    COLLECTIVE(Scatter, Iscatter, OUT, IN, root)
  }
  if (is(Pattern::scatter, Sizes::varying)) {
    COLLECTIVE(Scatterv, Iscatterv, OUT_V, IN, root)
  }
  if (is(Pattern::allgather, Sizes::alike)) {
    COLLECTIVE(Allgather, Iallgather, OUT, IN)
  }
  if (is(Pattern::allgather, Sizes::varying)) {
    COLLECTIVE(Allgatherv, Iallgatherv, OUT, IN_V)
  }
  if (is(Pattern::alltoall, Sizes::alike)) {
    COLLECTIVE(Alltoall, Ialltoall, OUT, IN)
  }
  if (is(Pattern::alltoall, Sizes::varying)) {
    COLLECTIVE(Alltoallv, Ialltoallv, OUT_V, IN_V)
  }
  if (is(Pattern::alltoall, Sizes::mixed)) {
    COLLECTIVE(Alltoallw, Ialltoallw, from, out.counts.data(), out.displacements.data(), out.types.data(), to,
               in.counts.data(), in.displacements.data(), in.types.data())
  }
  if (is(Pattern::neighbor_allgather, Sizes::alike)) {
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, OUT, IN)
  }
  if (is(Pattern::neighbor_allgather, Sizes::varying)) {
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, OUT, IN_V)
  }
  if (is(Pattern::neighbor_alltoall, Sizes::alike)) {
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, OUT, IN)
  }
  if (is(Pattern::neighbor_alltoall, Sizes::varying)) {
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, OUT_V, IN_V)
  }
  if (is(Pattern::neighbor_alltoall, Sizes::mixed)) {
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, from, out.counts.data(), out.wide_displacements.data(),
               out.types.data(), to, in.counts.data(), in.wide_displacements.data(), in.types.data())
  }
}

template <class Number>
void start_movement(Trial& trial, const Arena& arena, Spacing sent_spacing, Spacing received_spacing) {
  const auto pattern = static_cast<Pattern>(roll(arena.has_topology ? 6 : 4));
  const bool pairwise = pattern == Pattern::alltoall || pattern == Pattern::neighbor_alltoall;
  const Movement movement{pattern,
                          static_cast<Sizes>(roll(pairwise ? 3 : 2)),
                          random_root(arena),
                          random_items(),
                          roll(3) == 0 && !arena.inter && pattern <= Pattern::alltoall,
                          static_cast<std::uint32_t>(shared_dice())};
  trial.what = "pattern " + std::to_string(static_cast<int>(pattern)) + " of " + std::to_string(movement.items);
  const Blocks<Number> out(movement.blocks(arena, true), movement.sizes, sent_spacing, trial.sent);
  const Blocks<Number> in(movement.blocks(arena, false), movement.sizes, received_spacing, trial.received);
  trial.expected = trial.received;
  for (const Block& block : out.blocks) trial.sent.fill(block);
  for (const Block& block : in.blocks) trial.expected.fill(block);

  void* from = trial.sent.at(0);
  void* to = trial.received.at(0);
  if (movement.in_place && pattern == Pattern::alltoall) {
    for (int peer = 0; peer < arena.size; ++peer) {
      trial.received.fill({in.blocks[peer].first, in.blocks[peer].items, out.blocks[peer].key});
    }
    from = MPI_IN_PLACE;
  } else if (movement.in_place && pattern == Pattern::scatter && movement.root.is_us) {
    trial.expected = trial.received;
    to = MPI_IN_PLACE;
  } else if (movement.in_place && (pattern == Pattern::allgather || movement.root.is_us)) {
    trial.received.fill(in.blocks[arena.rank]);
    from = MPI_IN_PLACE;
  }
  call_movement(trial, arena, movement, out, in, from, to);
}

// Each rank's share of a reduce-scatter. Both groups of an inter-communicator must have the same total.
std::vector<int> random_shares(const Arena& arena, bool alike, int& items) {
  items = (items / 8) * arena.size * (arena.inter ? arena.peers : 1);
  const std::uint32_t salt = shared_dice();
  std::vector<int> shares(arena.size, items / arena.size);
  for (int rank = 0; !alike && rank + 1 < arena.size; ++rank) {
    const int moved = salt % 3 == 0 ? shares[rank] : static_cast<int>(scramble(rank, salt) % (shares[rank] + 1));
    shares[rank] -= moved;
    shares[rank + 1] += moved;
  }
  return shares;
}

template <class Number>
void call_reduction(Trial& trial, const Arena& arena, Reduction kind, const void* from, int items,
                    const std::vector<int>& shares, MPI_Op op, int root) {
  void* to = trial.received.at(0);
  const Number count = trial.sent.count(items);
  MPI_Datatype type = trial.sent.type();
  std::vector<Number> counts(shares.size());
  std::transform(shares.begin(), shares.end(), counts.begin(), [&](int share) { return trial.sent.count(share); });
  if (kind == Reduction::reduce) {
    COLLECTIVE(Reduce, Ireduce, from, to, count, type, op, root)
  }
  if (kind == Reduction::allreduce) {
    COLLECTIVE(Allreduce, Iallreduce, from, to, count, type, op)
  }
  if (kind == Reduction::scan) {
    COLLECTIVE(Scan, Iscan, from, to, count, type, op)
  }
  if (kind == Reduction::exscan) {
    COLLECTIVE(Exscan, Iexscan, from, to, count, type, op)
  }
  if (kind == Reduction::reduce_scatter) {
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, from, to, counts.data(), type, op)
  }
  if (kind == Reduction::reduce_scatter_block) {
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, from, to, counts[0], type, op)
  }
}

template <class Number>
void start_reduction(Trial& trial, const Arena& arena) {
  const auto kind = static_cast<Reduction>(roll(arena.inter ? 4 : 6));
  const auto spacing = static_cast<Spacing>(roll(3));
  const bool ordered = roll(2) == 0 && spacing != Spacing::words;
  const Root root = random_root(arena);
  const bool gets_result = kind != Reduction::reduce || root.is_us;
  const bool in_place = roll(3) == 0 && !arena.inter && gets_result;
  int items = random_items();
  std::vector<int> shares;
  Block result{0, items, 0};
  if (kind == Reduction::reduce_scatter || kind == Reduction::reduce_scatter_block) {
    shares = random_shares(arena, kind == Reduction::reduce_scatter_block, items);
    for (int rank = 0; rank < arena.rank; ++rank) result.first += shares[rank];
    result.items = shares[arena.rank];
  }
  trial.what = "reduction " + std::to_string(static_cast<int>(kind)) + " of " + std::to_string(items);
  trial.sent = trial.received = ItemArray(spacing, items);
  (in_place ? trial.received : trial.sent).fill({0, items, arena.name()});
  trial.expected = trial.received;
  if (in_place && !shares.empty()) trial.defined_items = result.items;

  int operands = gets_result ? arena.peers : 0;
  if (kind == Reduction::scan || kind == Reduction::exscan) operands = arena.rank + (kind == Reduction::scan ? 1 : 0);
  for (int index = 0; operands > 0 && index < result.items; ++index) {
    Item total = item_of(arena.name_of_peer(0), result.first + index);
    for (int peer = 1; peer < operands; ++peer) {
      total = (ordered ? compose : add)(total, item_of(arena.name_of_peer(peer), result.first + index));
    }
    trial.expected.set(index, total);
  }
  call_reduction<Number>(trial, arena, kind, in_place ? MPI_IN_PLACE : trial.sent.at(0), items, shares,
                         ordered ? composition() : MPI_SUM, root.argument);
}

void start_barrier(Trial& trial, const Arena& arena) {
  trial.what = "barrier";
  IN_FORM(Barrier, Ibarrier, , arena.comm);
}

// A persistent collective first runs on other data, which must leave no trace.
void rehearse_and_start(Trial& trial) {
  const ItemArray sent = trial.sent;
  const ItemArray received = trial.received;
  trial.sent.spoil();
  trial.received.spoil();
  CHECK_SUCCESS(MPI_Start(&trial.request));
  CHECK_SUCCESS(MPI_Wait(&trial.request, MPI_STATUS_IGNORE));
  trial.sent.copy_values(sent);
  trial.received.copy_values(received);
  CHECK_SUCCESS(MPI_Start(&trial.request));
}

template <class Number>
void start(Trial& trial, const Arena& arena) {
  trial.form = static_cast<Form>(roll(4) % 3);
  // Ranks may describe the same data with different types.
  const std::uint32_t own_draw = scramble(arena.name(), shared_dice());
  const auto spacing = [&](int shift) { return static_cast<Spacing>((own_draw >> shift) % 3); };
  const int choice = roll(16);
  if (choice == 0) {
    start_barrier(trial, arena);
  } else if (choice < 3) {
    start_broadcast<Number>(trial, arena, spacing(0));
  } else if (choice < 10) {
    start_movement<Number>(trial, arena, spacing(0), spacing(8));
  } else {
    start_reduction<Number>(trial, arena);
  }
  if (trial.form == Form::persistent) rehearse_and_start(trial);
}

void finish(Trial& trial, int round) {
  CHECK_SUCCESS(MPI_Wait(&trial.request, MPI_STATUS_IGNORE));
  if (trial.form == Form::persistent) CHECK_SUCCESS(MPI_Request_free(&trial.request));
  const std::string detail = ": " + trial.what + " in round " + std::to_string(round);
  if (!trial.received.equals(trial.expected, trial.defined_items)) {
    check_failed(__FILE__, __LINE__, "the result differs from the model's", detail.c_str());
  }
}

// Its sides are often 1 or 2 long, so that both neighbours are one process.
void lay_grid(Arena& arena, MPI_Comm base) {
  int lengths[3] = {};
  const int periodic[3] = {roll(2), roll(2), roll(2)};
  CHECK_SUCCESS(MPI_Dims_create(size_of(base), 3, lengths));
  CHECK_SUCCESS(MPI_Cart_create(base, 3, lengths, periodic, 0, &arena.comm));
  const int rank = rank_in(base);
  for (int dimension = 0; dimension < 3; ++dimension) {
    int sides[2];
    CHECK_SUCCESS(MPI_Cart_shift(arena.comm, dimension, 1, &sides[0], &sides[1]));
    for (int side = 0; side < 2; ++side) {
      arena.outgoing.push_back({rank, (rank * 6) + (dimension * 2) + side});
      arena.incoming.push_back({sides[side], (sides[side] * 6) + (dimension * 2) + 1 - side});
    }
  }
}

// With loops, repeated edges, and ranks that have none.
void lay_graph(Arena& arena, MPI_Comm base) {
  const int rank = rank_in(base);
  const int size = size_of(base);
  const std::uint32_t salt = shared_dice();
  std::vector<int> sources;
  std::vector<int> destinations;
  for (int edge = 0; edge < 2 * size; ++edge) {
    const auto from = static_cast<int>(scramble(2 * edge, salt) % size);
    const auto to = static_cast<int>(scramble((2 * edge) + 1, salt) % size);
    if (from == rank) destinations.push_back(to), arena.outgoing.push_back({from, edge});
    if (to == rank) sources.push_back(from), arena.incoming.push_back({from, edge});
  }
  const std::vector<int> weights(2 * sources.size() + 2 * destinations.size() + 1, 1);
  CHECK_SUCCESS(MPI_Dist_graph_create_adjacent(base, std::ssize(sources), sources.data(), weights.data(),
                                               std::ssize(destinations), destinations.data(), weights.data(),
                                               MPI_INFO_NULL, 0, &arena.comm));
}

Arena random_arena() {
  const int world_size = size_of(MPI_COMM_WORLD);
  const int rank = rank_in(MPI_COMM_WORLD);
  const int key = roll(2) == 0 ? rank : static_cast<int>(scramble(rank, shared_dice()) % 100);
  MPI_Comm all;
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, 0, key, &all));
  Arena arena;
  const int choice = roll(5);
  if (choice == 0 && world_size > 1) {
    const int cut = 1 + roll(world_size - 1);
    arena.inter = true;
    arena.side = rank_in(all) < cut ? 0 : 1;
    MPI_Comm half;
    CHECK_SUCCESS(MPI_Comm_split(all, arena.side, 0, &half));
    CHECK_SUCCESS(MPI_Intercomm_create(half, 0, all, arena.side == 0 ? cut : 0, 7, &arena.comm));
    CHECK_SUCCESS(MPI_Comm_free(&half));
  } else if (choice < 3) {
    CHECK_SUCCESS(MPI_Comm_dup(all, &arena.comm));
  } else {
    arena.has_topology = true;
    (choice == 3 ? lay_grid : lay_graph)(arena, all);
  }
  CHECK_SUCCESS(MPI_Comm_free(&all));
  arena.rank = rank_in(arena.comm);
  arena.peers = arena.size = size_of(arena.comm);
  if (arena.inter) CHECK_SUCCESS(MPI_Comm_remote_size(arena.comm, &arena.peers));
  return arena;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  shared_dice.seed(argc > 1 ? std::stoul(argv[1]) : size_of(MPI_COMM_WORLD));
  const int rounds = argc > 2 ? std::stoi(argv[2]) : 60;
  for (int round = 0; round < rounds; ++round) {
    Arena arena = random_arena();
    // A communicator that is much used gets paths through shared memory.
    for (int barriers = roll(2) * 40; barriers > 0; --barriers) CHECK_SUCCESS(MPI_Barrier(arena.comm));
    std::list<Trial> trials(16);
    for (Trial& trial : trials) (roll(2) == 0 ? start<int> : start<MPI_Count>)(trial, arena);
    // What is under way must outlive its communicator's handle, and may be waited for in any order.
    CHECK_SUCCESS(MPI_Comm_free(&arena.comm));
    if (arena.rank % 2 == 1) trials.reverse();
    for (Trial& trial : trials) finish(trial, round);
  }
  MPI_Finalize();
}
