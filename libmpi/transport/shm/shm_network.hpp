// Frames between the ranks of one world on one node, copied in and out of rings (ring.hpp).
//
// A writer starts in the reader's inbox. Once it has sent enough, it takes one of the reader's pair rings, if one is
// free. So memory, and the work of polling, do not grow with the node's ranks. These markers pass the rings round:
//
//   moved       in the inbox: the writer has taken that ring. If it has found none, the reader looks for an idle one
//   recalled    from the reader to the writer of an idle ring
//   returned    that writer's last cell in the ring
//   continued   its next cell in the inbox; the reader first reads the ring to its end
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libmpi/transport/network.hpp"
#include "libmpi/transport/shm/bell.hpp"
#include "libmpi/transport/shm/kernel_memory.hpp"
#include "libmpi/transport/shm/reply_cell.hpp"
#include "libmpi/transport/shm/ring.hpp"
#include "libmpi/transport/shm/segment.hpp"

namespace mpid::transport {

class ShmNetwork final : public Network {
 public:
  struct Options {
    bool carries_frames = true;   // the setting `transports` may prefer another network
    bool uses_pair_rings = true;  // ranks that share cores never write at the same time, so they would gain nothing
  };

  ShmNetwork(const Segment& segment, Bell& bell, SinkOf sink_of, Options options);
  ~ShmNetwork() override;

  bool reaches(ProcessIndex process) const override;
  Channel& connect(ProcessIndex process) override;
  RemoteMemory* remote_memory() override { return &memory_; }

  // Reads at most one piece from each ring.
  bool poll() override {
    bool moved = false;
    for (std::uint32_t i = 0; i < input_count_; ++i) moved |= poll(inputs_[i]);
    if (moved) return true;
    if (last_channel_ != nullptr) prepare_next_piece();
    return is_mending_ && mend_inbox();
  }
  bool poll_all() override { return poll(); }
  void lose(ProcessIndex process) override;

 private:
  class RingChannel;
  struct Neighbour {
    FrameSink* sink = nullptr;       // null until its first frame
    RingChannel* channel = nullptr;  // ours to it
    ReplyCell reply_cell;
  };
  struct Input {
    RingReader ring;
    Neighbour* neighbour = nullptr;  // that writes to it; for the inbox, this rank
    std::uint32_t ring_index = 0;
    bool was_used = true;  // since the last look for an idle ring
    bool is_recalled = false;
  };

  [[gnu::always_inline]] bool poll(Input& input) {
    const Cell* cell = input.ring.next_cell();
    if (const Cell* reply = input.neighbour->reply_cell.arrival(input.ring.cells_read())) {
      read_reply(*input.neighbour, *reply);
    } else if (cell != nullptr) {
      read(input.ring, *cell);
    } else {
      return false;
    }
    return input.was_used = true;
  }

  static void read_reply(Neighbour& neighbour, const Cell& cell);
  void open_reply_cell(LocalRank other);
  void read_marker(RingReader& reader, const Cell& cell);
  Input* input_from(const Neighbour& neighbour);
  void take_back(Input& input);
  void recall_idle_ring();
  [[gnu::cold]] bool mend_inbox();
  void read(RingReader& reader, const Cell& cell);
  [[gnu::noinline]] void read_any(RingReader& reader, const Cell& cell);
  void finish(RingReader& reader, const Ring::Slot& slot, std::uint32_t piece_bytes);
  [[gnu::noinline]] void wake_waiting_writers();
  void prepare_next_piece();

  const Segment& segment_;
  Bell& bell_;
  SinkOf sink_of_;
  Options options_;
  Area& area_;
  std::uint32_t input_count_ = 1;
  bool is_mending_ = false;
  std::uint32_t suspect_until_ = 0;    // the inbox's earlier cells may be those of a dead writer
  std::vector<Neighbour> neighbours_;  // by local rank
  Input inputs_[1 + Area::pair_ring_count];
  RingChannel* last_channel_ = nullptr;  // it has written a long piece, and may prepare for the next
  std::int64_t next_recall_ns_ = 0;
  std::vector<std::unique_ptr<RingChannel>> channels_;
  KernelMemory memory_;
};

}  // namespace mpid::transport
