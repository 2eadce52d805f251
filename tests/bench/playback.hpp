// Plays every rank of a large machine in turn, has the library record that rank's steps in one collective, and then
// follows the messages through all the records.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <list>
#include <unordered_map>
#include <vector>

#include "libmpi/coll/plans.hpp"
#include "libmpi/datatype/predefined.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::coll {

inline constexpr std::uint64_t short_bytes = 8;
inline constexpr std::uint64_t long_bytes = 64 << 20;

// Each is the largest of any rank. Messages and bytes are those sent or those received, whichever are more.
struct Cost {
  double steps = 0;  // the longest chain of messages that wait for each other
  double messages = 0;
  double volume = 0;  // bytes, in units of the size that the row names
};

struct Shape {
  int ranks = 0;
  int per_node = 1;  // if more than one, only what crosses nodes is counted, and for whole nodes

  double p() const { return ranks / per_node; }  // NOLINT(bugprone-integer-division)
  double log_p() const { return std::bit_width(static_cast<unsigned>(p()) - 1); }
  bool is_odd() const { return !std::has_single_bit(static_cast<unsigned>(p())); }
};

// Steps are only recorded, so these buffers are never accessed.
inline std::byte* input = nullptr;
inline std::byte* output = nullptr;

inline Items items(std::uint64_t bytes) { return {input, output, static_cast<Count>(bytes / sizeof(double))}; }

inline void prepare_recording() {
  p2p::start_engine();
  datatype::create_predefined_datatypes();
  op::create_predefined_ops();
  input = static_cast<std::byte*>(::mmap(nullptr, 2 * long_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  output = input + long_bytes;
}

using Steps = std::vector<Schedule::Step>;

inline std::vector<Steps> record(FunctionRef<void(Schedule&)> plan, Shape shape) {
  wire::Welcome& welcome = p2p::engine.launcher->welcome;
  welcome.node_of_rank.clear();
  for (int rank = 0; rank < shape.ranks; ++rank) welcome.node_of_rank.push_back(rank / shape.per_node);
  p2p::engine.networks->directory() = transport::Directory(welcome.world, shape.ranks);

  std::vector<Steps> records;
  for (welcome.rank = 0; welcome.rank < welcome.node_of_rank.size(); ++welcome.rank) {
    comm::Communicator world(0, make_ref<comm::Group>(0, shape.ranks));
    const Schedule::Pointer schedule = Schedule::make(world, Form::persistent);
    schedule->set_reduction({op::predefined_op(op::OpId::sum), datatype::predefined_type(datatype::TypeId::c_double)});
    plan(*schedule);
    schedule->await();
    records.push_back(schedule->steps());
  }
  return records;
}

// Takes the recorded steps of all ranks.
class Playback {
 public:
  Playback(std::vector<Steps> records, Shape shape)
      : shape_(shape), records_(std::move(records)), ranks_(shape.ranks), sent_(shape.ranks), received_(shape.ranks) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (int rank = 0; rank < shape.ranks; ++rank) {
        while (ranks_[rank].next < records_[rank].size() && take_step(rank)) moved = true;
      }
    }
  }

  bool pairs_up() const {
    for (int rank = 0; rank < shape_.ranks; ++rank) {
      if (ranks_[rank].next != records_[rank].size()) return false;
    }
    return sizes_agree_ &&
           std::all_of(mail_.begin(), mail_.end(), [](const auto& pair) { return pair.second.empty(); });
  }

  Cost cost(std::uint64_t unit_bytes) const {
    Cost most;
    for (int index = 0; index < shape_.ranks; ++index) {
      most.steps = std::max(most.steps, ranks_[index].depth);
      most.messages = std::max({most.messages, sent_[index].messages, received_[index].messages});
      most.volume = std::max({most.volume, sent_[index].volume, received_[index].volume});
    }
    most.volume /= static_cast<double>(unit_bytes);
    return most;
  }

 private:
  struct Letter {
    std::uint64_t bytes;
    double depth;
  };
  struct Rank {
    std::size_t next = 0;
    double depth = 0;
    std::list<const Schedule::Step*> receives;  // of this round
    double depth_after_round = 0;
  };

  std::list<Letter>& mail(int from, int to) { return mail_[(from * shape_.ranks) + to]; }

  void send(int from, int to, std::uint64_t bytes) {
    const bool crosses = from / shape_.per_node != to / shape_.per_node;
    mail(from, to).push_back({bytes, ranks_[from].depth + (crosses ? 1 : 0)});
    if (!crosses) return;
    for (Cost* node : {&sent_[from / shape_.per_node], &received_[to / shape_.per_node]}) {
      node->messages += 1;
      node->volume += static_cast<double>(bytes);
    }
  }

  bool end_round(int index) {
    Rank& rank = ranks_[index];
    for (; !rank.receives.empty(); rank.receives.pop_front()) {
      std::list<Letter>& letters = mail(rank.receives.front()->partner.rank, index);
      if (letters.empty()) return false;
      sizes_agree_ &= letters.front().bytes == rank.receives.front()->to.bytes;
      rank.depth_after_round = std::max(rank.depth_after_round, letters.front().depth);
      letters.pop_front();
    }
    rank.depth = rank.depth_after_round;
    return true;
  }

  bool take_step(int index) {
    using Kind = Schedule::Step::Kind;
    const Schedule::Step& step = records_[index][ranks_[index].next];
    if (step.kind == Kind::send) send(index, step.partner.rank, step.from.bytes);
    if (step.kind == Kind::receive) ranks_[index].receives.push_back(&step);
    if (step.kind == Kind::await && !end_round(index)) return false;
    ++ranks_[index].next;
    return true;
  }

  Shape shape_;
  std::vector<Steps> records_;
  std::vector<Rank> ranks_;
  std::vector<Cost> sent_;  // by node, in bytes
  std::vector<Cost> received_;
  std::unordered_map<int, std::list<Letter>> mail_;
  bool sizes_agree_ = true;
};

}  // namespace mpid::coll
