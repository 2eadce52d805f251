// The processes that the job has outlived (on_failure=continue). Every rank learns of them in the same order.
#pragma once

#include <cstdint>
#include <span>

#include "libmpi/transport/process_id.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::p2p {

struct LostProcess {
  std::uint32_t loss = 0;  // its number in the job's order
  transport::ProcessId id;
};

bool outlives_losses();
std::span<const LostProcess> lost_processes();
bool is_lost(transport::ProcessIndex process);
// The same for a process of this node, as soon as its supervisor knows. It takes no progress.
bool has_died_here(transport::ProcessIndex process);

// Takes in what those ranks have sent, and fails all that still waits for them. It is not called during a poll.
void take_loss(const wire::Loss& loss);

// Applies the matcher's screen to all transfers and kept messages.
void screen_transfers();

// Its descriptor becomes readable when a rank of that world is lost.
class LossAlarm {
 public:
  explicit LossAlarm(std::uint64_t world);
  LossAlarm(const LossAlarm&) = delete;
  ~LossAlarm();

  int descriptor() const { return event_.get(); }
  void ring_if_due() const;

 private:
  std::uint64_t world_;
  Fd event_;
};

}  // namespace mpid::p2p
