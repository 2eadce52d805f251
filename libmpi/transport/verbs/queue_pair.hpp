// A reliable connection to one process, and the accounts of its send queue.
//
// Work ends in the order of its posting, so one completion retires all before it, and most sends ask for none.
#pragma once

#include <array>
#include <cstdint>

#include "libmpi/transport/verbs/device.hpp"
#include "libmpi/transport/verbs/registration.hpp"

namespace mpid::transport::verbs {

// What the other end must know to connect.
struct Endpoint {
  Gid gid{};
  std::uint32_t number = 0;
  std::uint32_t first_packet = 0;
  std::uint16_t lid = 0;
  std::uint8_t mtu = 0;         // an ibv_mtu
  std::uint8_t read_depth = 0;  // how many reads it serves at a time
};

struct PathKind {
  bool is_infiniband = false;
  bool needs_global_route = false;
};

// The part of a buffer's stream that one work request moves.
struct Piece {
  const Buffer* data = nullptr;
  std::uint64_t offset = 0;
  std::uint32_t bytes = 0;
};

class QueuePair {
 public:
  class Owner {
   public:
    virtual void on_failure(const std::string& why) = 0;

   protected:
    ~Owner() = default;
  };

  QueuePair(Device& device, Owner& owner) : device_(device), owner_(owner) {}
  QueuePair(const QueuePair&) = delete;

  Result<void> create(std::uint32_t most_mtu_bytes);  // 0 for the port's
  const Endpoint& endpoint() const { return own_; }
  PathKind path_kind() const;
  // A peer that stays silent fails the connection within `timeout_ms`.
  Result<void> connect(const Endpoint& peer, PathKind peer_kind, std::uint64_t timeout_ms);

  // Each posts one work request, or returns false because there is no room for it now. Without a registration of the
  // data, a piece has at most piece_bytes, and is copied. The data of a read must stay until it is retired.
  bool send(const FrameHeader* header, Piece piece);
  bool send_probe();  // a whole buffer of zeros
  bool send_empty();
  bool write(Piece piece, const Registration& registration, RemoteAddress to);
  bool read(Piece piece, const Registration& registration, RemoteAddress from);
  bool apply(const Atomic& atomic, Piece found, RemoteAddress word);

  void close();  // drops the work that is left

  std::uint64_t posted() const { return posted_; }
  std::uint64_t retired() const { return retired_; }

  // Retires the finished work of all the device's queue pairs. It calls nobody but Owner::on_failure().
  static void reap(Device& device);

 private:
  static constexpr std::uint32_t max_depth = 128;
  static constexpr std::uint32_t max_inline_bytes = 192;
  // A peer that takes nothing in must not keep the buffers from all others.
  static constexpr std::uint32_t max_held_buffers = BufferPool::block_buffers / 2;

  struct Work {
    QueuePair* pair = nullptr;
    std::uint64_t number = 0;  // counts from 1
    PinnedBuffer buffer;
    Piece landing;         // where the content of the buffer belongs
    bool is_read = false;  // or an atomic, which counts against the same limit
    bool is_signalled = false;
  };

  bool has_room(bool needs_buffer, std::uint32_t depth) const;
  bool make_room(bool needs_buffer, std::uint32_t depth);
  bool post_copy_of(const FrameHeader* header, Piece piece, ibv_send_wr request, std::uint32_t depth);
  void post_fetch(Piece landing, ibv_send_wr request);
  void post(ibv_send_wr request, ibv_sge part, Work work);
  void retire_up_to(std::uint64_t number);

  Device& device_;
  Owner& owner_;
  Owned<ibv_qp> pair_;
  Endpoint own_;
  std::uint32_t depth_ = 0;
  std::uint32_t inline_bytes_ = 0;
  std::uint32_t read_depth_ = 0;

  std::uint64_t posted_ = 0;
  std::uint64_t retired_ = 0;
  std::uint64_t last_load_ = 0;
  std::uint32_t unsignalled_ = 0;  // since the last that was signalled
  std::uint32_t held_buffers_ = 0;
  std::uint32_t reads_ = 0;
  std::array<Work, max_depth> works_;
};

}  // namespace mpid::transport::verbs
