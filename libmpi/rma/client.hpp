// The origin's side of protocol.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "libmpi/rma/by_rank.hpp"
#include "libmpi/rma/protocol.hpp"
#include "libmpi/support/list.hpp"
#include "libmpi/support/pooled.hpp"
#include "libmpi/transport/remote_memory.hpp"

namespace mpid::rma {

class Client {
 public:
  Client(const comm::Communicator& communicator, NearRanks near) : communicator_(communicator), targets_(near) {}

  // As Window::access(). It may first wait for earlier ones, to keep the memory bounded.
  Ref<p2p::Request> access(int rank, const Access& access, transport::RemoteAddress part);
  void command(int rank, Command command, LockKind lock = {});

  static bool suits_device(const Access& access);
  // Whether all commands so far are known to have taken effect.
  bool is_settled(int rank) { return targets_[rank].operations.empty() && targets_[rank].unconfirmed_bytes == 0; }

  // After this, await() also waits until all that was sent has taken effect.
  void ask_to_confirm(int rank);
  // Waits for the messages and replies of all commands so far.
  void await(int rank);

  // Calls `visit(rank)` for at least all to which a command has gone.
  void for_each_target(const auto& visit) {
    targets_.for_each([&](int rank, const Target& /*target*/) { visit(rank); });
  }

  // Fails, once, if a target has dropped an access, or a GPU has failed one.
  void report_refusals();

 private:
  // The transfers of one command. It keeps itself alive until they are done.
  class Operation final : public Object, private p2p::Task, public Pooled<Operation> {
   public:
    Operation(Client& client, int rank);

    // The user may keep it for long after the operation, which is several times as large.
    Ref<p2p::Request> make_request() { return request_ = make_ref<p2p::Request>(); }
    // Counts memory, here or at the target, that is free again when the operation is done.
    void charge(std::uint64_t bytes);

    void expect_reply(const Buffer& into, std::uint64_t bytes);
    void expect_confirmation() { expect_reply(bytes_of(confirmation_), sizeof confirmation_); }
    void send_packet(std::span<const std::byte> packet);
    void send_type(std::vector<std::byte> encoded);
    void send_data(const Buffer& data);
    void put(const Buffer& data, transport::RemoteAddress to);
    void get(const Buffer& into, transport::RemoteAddress from);
    void get_one_byte(transport::RemoteAddress from) { get(bytes_of(confirmation_), from); }

    const std::uint64_t number;
    Link<Operation> link;

   private:
    void run() override;
    void send(p2p::Send& transfer, const Buffer& data, Tag tag) const;
    transport::RemoteMemory::Done begin_copy(const Buffer& local);

    Client& client_;
    int rank_;
    std::byte confirmation_{};
    std::uint64_t reply_bytes_ = 0;
    std::uint64_t charged_bytes_ = 0;
    Ref<p2p::Request> request_;
    std::vector<std::byte> packet_;
    std::vector<std::byte> encoded_type_;
    Ref<const datatype::Datatype> data_type_;
    Ref<const datatype::Datatype> result_type_;
    Idle<p2p::Send> packet_transfer_{*this};
    Idle<p2p::Send> type_transfer_{*this};
    Idle<p2p::Send> data_transfer_{*this};
    Idle<p2p::Receive> reply_{*this};
  };

  struct Target {
    List<Operation, &Operation::link> operations;
    std::uint64_t unconfirmed_bytes = 0;                  // sent since the last command that has a reply
    transport::RemoteAddress unconfirmed_write;           // the device's last, unless a read has followed
    std::uint32_t copies = 0;                             // that the device has under way
    std::optional<std::uint64_t> operations_before_lock;  // until a reply shows that the lock is granted
    // After a flush that followed a single put or accumulate, the next one asks for its confirmation itself.
    std::uint64_t updates_since_flush = 0;
    bool flushes_each_update = false;
  };

  Ref<p2p::Request> copy(int rank, const Access& access, transport::RemoteAddress part);
  void confirm_writes(int rank);
  void await_copies(int rank);
  void make_room(int rank);
  p2p::Need reply_from(int rank) const;
  Ref<p2p::Request> send_access(int rank, const Access& access);
  void send_packet(int rank, std::span<const std::byte> packet, bool has_reply, Ref<Operation>& operation);

  const comm::Communicator& communicator_;
  ByRank<Target> targets_;
  std::uint64_t operations_made_ = 0;
  std::uint64_t charged_bytes_ = 0;  // by all operations
  int refusing_rank_ = comm::no_rank;
  std::optional<MpiError> gpu_error_;
};

}  // namespace mpid::rma
