// Flow control between two processes. An eager message costs its sender credit, which bounds what the receiver may have
// to keep. The receiver returns the credit once a receive has matched the message.
#pragma once

#include <algorithm>
#include <cstdint>

#include "libmpi/support/assertion.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {

// One process's accounts with one peer, for both directions.
class Credit {
 public:
  // What the receiver keeps for a message: its data and its Message.
  static constexpr std::uint64_t cost_of(std::uint64_t message_bytes) { return message_bytes + 192; }

  // A share of what a process keeps when all others flood it, but enough for two messages of the largest size. What the
  // receiver may owe comes on top.
  static std::uint64_t initial_bytes(std::uint64_t world_size, std::uint64_t eager_limit_bytes) {
    return std::max(share_bytes(world_size), 2 * cost_of(eager_limit_bytes)) + tuning.credit.max_owed_bytes;
  }

  // What a pair starts with instead in a large world, or else 0.
  static std::uint64_t scant_bytes(std::uint64_t world_size) {
    if (world_size <= tuning.credit.max_ranks_with_full_credit) return 0;
    return std::max(tuning.credit.all_scant_bytes / world_size, tuning.credit.min_scant_bytes);
  }

  // How much data of unmatched offers a sender may have sent ahead. Its receiver has to keep that too.
  static std::uint64_t allowance_bytes(std::uint64_t world_size, std::uint64_t eager_limit_bytes) {
    return eager_limit_bytes == 0 || scant_bytes(world_size) != 0 ? 0 : share_bytes(world_size);
  }

  Credit(std::uint64_t initial_bytes, std::uint64_t eager_limit_bytes)
      : eager_below_(eager_limit_bytes == 0 ? 0 : eager_limit_bytes + 1), available_bytes_(initial_bytes) {}

  void start_scant(std::uint64_t bytes) {
    available_bytes_ = bytes;
    max_owed_bytes_ = static_cast<std::uint32_t>(bytes / 2);
  }

  // As the sender.
  bool is_within_limit(std::uint64_t message_bytes) const { return message_bytes < eager_below_; }
  bool covers(std::uint64_t message_bytes) const {
    return is_within_limit(message_bytes) && cost_of(message_bytes) <= available_bytes_;
  }
  // For an eager message that has taken owed_bytes() along.
  void spend(std::uint64_t message_bytes) {
    MPID_ASSERT(covers(message_bytes));
    available_bytes_ -= cost_of(message_bytes);
    owed_bytes_ = 0;
  }
  void regain(std::uint64_t credit_bytes) { available_bytes_ += credit_bytes; }

  // As the receiver.
  bool sender_is_scant() const { return max_owed_bytes_ < tuning.credit.max_owed_bytes; }
  void raise() { max_owed_bytes_ = static_cast<std::uint32_t>(tuning.credit.max_owed_bytes); }
  std::uint32_t owed_bytes() const { return owed_bytes_; }
  // Returns the credit that must now be sent in a frame of its own, or 0 if it can wait for an eager message.
  [[nodiscard]] std::uint64_t owe(std::uint64_t credit_bytes) {
    const std::uint64_t owed = owed_bytes_ + credit_bytes;
    const bool is_due = owed > max_owed_bytes_;
    owed_bytes_ = is_due ? 0 : static_cast<std::uint32_t>(owed);
    return is_due ? owed : 0;
  }

 private:
  static std::uint64_t share_bytes(std::uint64_t world_size) {
    return std::min(tuning.credit.all_peers_bytes / world_size, tuning.credit.one_peer_bytes);
  }

  std::uint64_t eager_below_;  // 0 if eager_limit is, so that even an empty message waits for its receive
  std::uint64_t available_bytes_;
  std::uint32_t owed_bytes_ = 0;
  std::uint32_t max_owed_bytes_ = static_cast<std::uint32_t>(tuning.credit.max_owed_bytes);
};

}  // namespace mpid::p2p
