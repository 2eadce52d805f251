#include "libmpi/coll/alltoall_by_node.hpp"

#include <algorithm>

#include "libmpi/coll/even_split.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

// The stream is a matrix of blocks, row by row.
class MatrixLayout final : public Layout {
 public:
  MatrixLayout(std::uint64_t block_bytes, int columns, std::uint64_t row_stride, std::uint64_t column_stride)
      : block_bytes_(block_bytes), columns_(columns), row_stride_(row_stride), column_stride_(column_stride) {}

  void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const override {
    for_each_run(offset, piece, [&](std::uint64_t at, auto run) { std::copy_n(base + at, run.size(), run.begin()); });
  }
  void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const override {
    for_each_run(offset, piece, [&](std::uint64_t at, auto run) { std::copy(run.begin(), run.end(), base + at); });
  }

 private:
  void for_each_run(std::uint64_t offset, auto piece, const auto& visit) const {
    std::uint64_t row = offset / block_bytes_ / columns_;
    std::uint64_t column = offset / block_bytes_ % columns_;
    for (std::uint64_t skipped = offset % block_bytes_; !piece.empty(); skipped = 0) {
      const std::uint64_t bytes = std::min<std::uint64_t>(block_bytes_ - skipped, piece.size());
      visit((row * row_stride_) + (column * column_stride_) + skipped, piece.first(bytes));
      piece = piece.subspan(bytes);
      if (++column < columns_) continue;
      column = 0;
      ++row;
    }
  }

  std::uint64_t block_bytes_;
  std::uint64_t columns_;
  std::uint64_t row_stride_;
  std::uint64_t column_stride_;
};

// The leaders of one node, which are spread over its members.
class Leaders {
 public:
  Leaders(const Placement& placement, int node)
      : nodes_{placement.node_count(),
               std::min({placement.node_size(node), placement.node_count(), tuning.coll.max_leaders_of_node})},
        members_{placement.node_size(node), nodes_.parts} {}

  int count() const { return nodes_.parts; }
  int member(int leader) const { return members_.first_in(leader); }
  MemberRange nodes(int leader) const { return {nodes_.first_in(leader), nodes_.first_in(leader + 1)}; }
  int serving(int node) const { return nodes_.part_of(node); }

 private:
  EvenSplit nodes_;
  EvenSplit members_;
};

class Exchange {
 public:
  Exchange(Schedule& schedule, std::uint64_t block_bytes)
      : schedule_(schedule),
        placement_(schedule.placement()),
        hierarchy_(placement_.hierarchy()),
        node_(hierarchy_.node),
        leaders_(placement_, hierarchy_.leaders.self),
        block_bytes_(block_bytes) {
    for (int leader = 0; leader < leaders_.count(); ++leader) {
      if (leaders_.member(leader) == node_.self) served_ = leaders_.nodes(leader);
    }
    row_bytes_ = bytes_for(served_);
    leaving_ = schedule.scratch().take(node_.size * row_bytes_);
    arriving_ = schedule.scratch().take(node_.size * row_bytes_);
  }

  void gather(const PackedBlocks& out) {
    for_each_leader([&](int member, MemberRange ranks) {
      member == node_.self ? schedule_.copy(out(ranks), row(leaving_, member))
                           : schedule_.send(node_[member], out(ranks));
    });
    for_each_served_member([&](int member) { schedule_.receive(node_[member], row(leaving_, member)); });
    schedule_.await();
  }

  // A message has a row for each sender, and in that a block for each receiver.
  void cross() {
    const int own_node = hierarchy_.leaders.self;
    for (int other = served_.first; other < served_.last; ++other) {
      const std::uint64_t start = bytes_for({served_.first, other});
      const std::uint64_t width = bytes_for({other, other + 1});
      const Buffer out{leaving_ + start, node_.size * width,
                       &schedule_.scratch().make<MatrixLayout>(width, 1, row_bytes_, 0)};
      const Buffer in{arriving_ + start, node_.size * width,
                      &schedule_.scratch().make<MatrixLayout>(block_bytes_, node_.size, block_bytes_, row_bytes_)};
      if (other == own_node) {
        schedule_.copy(out, in);
        continue;
      }
      const Leaders theirs(placement_, other);
      const Partner partner = placement_.everyone()[placement_.rank_at(other, theirs.member(theirs.serving(own_node)))];
      schedule_.send(partner, out);
      schedule_.receive(partner, in);
    }
    schedule_.await();
  }

  void scatter(const PackedBlocks& in) {
    for_each_served_member([&](int member) { schedule_.send(node_[member], row(arriving_, member)); });
    for_each_leader([&](int member, MemberRange ranks) {
      member == node_.self ? schedule_.copy(row(arriving_, member), in(ranks))
                           : schedule_.receive(node_[member], in(ranks));
    });
    schedule_.await();
  }

 private:
  // As positions in Placement::ranks_by_node().
  MemberRange ranks_of(MemberRange nodes) const {
    return {placement_.node_start(nodes.first), placement_.node_start(nodes.last)};
  }
  std::uint64_t bytes_for(MemberRange nodes) const {
    return (ranks_of(nodes).last - ranks_of(nodes).first) * block_bytes_;
  }
  Buffer row(const std::byte* matrix, int member) const { return bytes_at(matrix + (member * row_bytes_), row_bytes_); }

  void for_each_leader(const auto& visit) const {
    for (int leader = 0; leader < leaders_.count(); ++leader) {
      visit(leaders_.member(leader), ranks_of(leaders_.nodes(leader)));
    }
  }
  void for_each_served_member(const auto& visit) const {
    for (int distance = 1; row_bytes_ != 0 && distance < node_.size; ++distance) visit(node_.around(distance));
  }

  Schedule& schedule_;
  const Placement& placement_;
  Hierarchy hierarchy_;
  const Team& node_;
  Leaders leaders_;
  std::uint64_t block_bytes_;
  MemberRange served_;  // the nodes; none unless we lead
  // Two matrices, with a row for each member of our node, and in that a block for each rank of the served nodes.
  std::uint64_t row_bytes_ = 0;
  std::byte* leaving_ = nullptr;
  std::byte* arriving_ = nullptr;
};

}  // namespace

// Where there are many nodes for each leader, the log p messages of Bruck's algorithm are fewer.
bool suits_alltoall_by_node(const Placement& placement, const Blocks& blocks) {
  if (!placement.hierarchical() || placement.peers().remote || !blocks.uniform()) return false;
  const Tuning::Coll& limits = tuning.coll;
  const int leaders = std::min(placement.smallest_node_size(), limits.max_leaders_of_node);
  return blocks.first.bytes != 0 && blocks.first.bytes <= limits.bruck_max_block_bytes &&
         placement.everyone().size >= limits.bruck_min_ranks &&
         placement.node_count() <= leaders * limits.alltoall_max_nodes_of_leader &&
         blocks.first.bytes * placement.everyone().size * placement.largest_node_size() <=
             limits.alltoall_max_node_bytes;
}

void alltoall_by_node(Schedule& schedule, const Blocks& out, const Blocks& in) {
  const Placement& placement = schedule.placement();
  PackedBlocks packed_out(schedule, out, placement.everyone().size, placement.ranks_by_node());
  PackedBlocks packed_in(schedule, in, placement.everyone().size, placement.ranks_by_node());
  packed_out.fill_from_blocks();
  Exchange exchange(schedule, in.first.bytes);
  exchange.gather(packed_out);
  exchange.cross();
  exchange.scatter(packed_in);
  packed_in.copy_to_blocks();
}

}  // namespace mpid::coll
